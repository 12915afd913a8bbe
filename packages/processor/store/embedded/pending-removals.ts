import type { RunSummary } from "../../../core/index.ts";
import { hashId } from "../records/index.ts";
import type { Block } from "./block.ts";
import type { Column } from "./packed-column.ts";

const SIEVE_MASK = 0xffff;

/** The runs that one transaction removes, found together in one pass from the newest run backwards. */
export class PendingRemovals {
  /** By trace and then by span: the number of the first run that was added after the removal. */
  readonly #wanted = new Map<number, Map<number, number>>();

  get size(): number {
    return this.#wanted.size;
  }

  add(run: Pick<RunSummary, "traceId" | "spanId">, before: number): void {
    const trace = hashId(run.traceId);
    this.#wanted.set(trace, (this.#wanted.get(trace) ?? new Map()).set(hashId(run.spanId), before));
  }

  /** The numbers of the runs. `transactionStart` is the number of this transaction's first run. */
  find(blocks: Block[], transactionStart: number): number[] {
    const sieve = new Uint8Array(SIEVE_MASK + 1);
    for (const trace of this.#wanted.keys()) sieve[trace & SIEVE_MASK] = 1;
    const found: number[] = [];
    for (const block of blocks.toReversed()) {
      if (this.#wanted.size === 0) break;
      const traces = block.column("traceHash");
      let spans: Column | undefined;
      for (let row = traces.length - 1; row >= 0; row--) {
        const trace = traces[row] as number;
        const ofTrace = sieve[trace & SIEVE_MASK] && this.#wanted.get(trace);
        if (!ofTrace) continue;
        spans ??= block.column("spanHash");
        const span = spans[row] as number;
        const run = block.first + row;
        if (run >= (ofTrace.get(span) ?? 0)) continue;
        found.push(run);
        // This transaction may have revised the run several times. Of older versions, only the newest is live.
        if (run < transactionStart) ofTrace.delete(span);
        if (ofTrace.size === 0) this.#wanted.delete(trace);
      }
    }
    return found;
  }
}
