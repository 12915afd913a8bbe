import type { ModelRequest } from "../formats/index.ts";
import type { Run } from "../run/run.ts";

/** An outermost run's input that was billed and not sent, such as a stored file or a gateway's own prompt. */
class AddedInput {
  readonly byKind = new Map<string, number>();
}

/** Requests are alike if they have one model, and all or none of them have input that they do not show. */
const kindOf = (request: ModelRequest): string => `${request.unseenInput() !== undefined} ${request.model}`;

/** After a call has passed its estimate, the run's later first turns like it are held for as much more. */
export function noteAddedInput({ root }: Run, request: ModelRequest, billed: number): void {
  const { byKind } = root.feature(AddedInput);
  const kind = kindOf(request);
  byKind.set(kind, Math.max(byKind.get(kind) ?? 0, billed - request.estimateInput()));
}

/** The most tokens that the provider has added to a request like this one. */
export const addedInput = ({ root }: Run, request: ModelRequest): number =>
  root.featureIfUsed(AddedInput)?.byKind.get(kindOf(request)) ?? 0;
