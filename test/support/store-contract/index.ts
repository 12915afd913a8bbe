import { filledStore } from "./filled-store.ts";
import { findingCases } from "./finding.ts";
import { retentionCases } from "./retention.ts";
import { summingCases } from "./summing.ts";
import { writingCases } from "./writing.ts";

export { plain } from "./filled-store.ts";

/** What every store must do. `open` gives the store that a replica with this data folder publishes to. */
export function storeContract(open: (own) => Promise<unknown>): void {
  for (const cases of [writingCases, findingCases, summingCases, retentionCases])
    cases((runs) => filledStore(open, runs));
}
