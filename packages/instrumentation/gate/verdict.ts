import {
  admitModel,
  demandOf,
  estimateDecides,
  harmToCall,
  type ModelAdmission,
  type ModelCall,
  type Refusal,
} from "../../core/index.ts";
import { admit } from "../run/admission.ts";
import type { ReadCall } from "./call.ts";
import type { ModelStep } from "./model-step.ts";

/** A model call whose run and worst case are known. */
export interface PricedCall {
  step: ModelStep;
  call: ModelCall;
  /** Works the call out again, with the provider's count of its input if there is one. */
  describe(counted: number | undefined): ModelCall;
}

/** Stands for a verdict until the provider has counted the call's input. */
const COUNT_FIRST = { type: "admit", uncounted: true } as const;

/** Waits for the ledger's verdict. Where that hangs on the input estimate, the provider is asked for a count. */
export async function verdictOn(priced: PricedCall, read: ReadCall): Promise<ModelAdmission | Refusal> {
  const { run, start } = priced.step;
  const { ledger } = run;
  const { request, before, place } = start;
  const { signal, countInput } = read;
  const unseen = request.unseenInput(before?.measured);
  // No count covers what hosted tools will find.
  let countable = countInput !== undefined && (!unseen || unseen.stored);
  let counted: number | undefined;
  let { call } = priced;
  let asked = false;
  for (;;) {
    signal?.throwIfAborted();
    const verdict = await admit<ModelAdmission | typeof COUNT_FIRST>({
      run,
      kind: place.kind,
      signal,
      demand: () => demandOf(ledger, call),
      atCeiling: () => ({ place, harm: harmToCall(call) }),
      ask(moment) {
        // Priced afresh after a wait, since the calls that ended meanwhile may have shown what the provider adds.
        if (asked) call = priced.describe(counted);
        asked = true;
        if (countable && estimateDecides(ledger, place, call, moment.now)) return COUNT_FIRST;
        return admitModel(ledger, place, call, moment);
      },
    });
    if (!("uncounted" in verdict)) return verdict;
    countable = false;
    counted = await countInput?.();
  }
}
