import { GEN_AI, GENERATION } from "../../core/index.ts";
import { type HttpRequest, isUnpricedWork } from "../formats/index.ts";
import { OpenStep } from "../run/open-step.ts";
import type { Runtime } from "../run/runtime.ts";

/** A part of a path that names one thing, such as a thread. It would make every step's name unique. */
const ID = /(?<=\/)(?=[\w-]*\d)[\w-]{20,}(?=\/|$)/g;

/**
 * Puts a paid request that has no price on its run, as an unpriced step, and says so once for each host.
 * The work of a tool that has a price is in that price.
 *
 * @param why Ends the sentence "a call to HOST/PATH ...", and says what to do.
 */
export function countUnpriced(
  runtime: Runtime,
  url: string,
  why = "cannot be priced, so it is counted as unpriced and no ceiling holds it. Wrap it in meteredTool with its price.",
): void {
  const { scope, warnings } = runtime;
  if (scope.tool?.priced) return;
  const { host, pathname } = new URL(url);
  const name = `${host}${pathname.replace(ID, ":id")}`;
  warnings.once(`unpriced ${host} ${why}`, `a call to ${name} ${why}`);
  warnings.guarded("counting an unpriced call", () => {
    const around = runtime.runOf(scope);
    const run = around ?? runtime.openRun({ boundary: "conversation" });
    const context = runtime.telemetry.activeContext();
    const kind = scope.kind ?? GENERATION;
    const step = new OpenStep(run, { type: "model", operation: "request", name, kind, attempt: 1, context });
    step.attributes[GEN_AI.requestModel] = name;
    run.ledger.note("ungated", run.now());
    step.end({ cost: 0, basis: "unpriced" });
    if (!around) run.end();
  });
}

/** Counts a request that the gate has not read, if it is one that a provider bills. */
export function countIfPaid(runtime: Runtime, request: HttpRequest): boolean {
  const paid = isUnpricedWork(request);
  if (paid) countUnpriced(runtime, request.url);
  return paid;
}
