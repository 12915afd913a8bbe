import { type Hash, hashOf, type ModelRequest } from "../../formats/index.ts";
import { Authors, type Exchange, isOpen } from "./authors.ts";

/** A caller that tries again may first add this many turns: say the error, a stand-in for the reply and a question. */
const MOST_TURNS_ADDED = 3;

/** Finds the run of a call that failed or was refused, so that trying again earns no new budget. */
export class Unanswered {
  readonly #calls = new Authors();

  /** @param continued The call had been joined to an earlier one. If not, only its exact repeat may be joined to it. */
  add(exchange: Exchange, request: ModelRequest, continued: boolean): void {
    const { caller } = exchange;
    const { key, model } = request;
    this.#calls.addUntilContinued(continued ? hashOf(caller, key) : hashOf(caller, key, model), exchange);
  }

  find(caller: Hash, { key, model, transcript }: ModelRequest): Exchange | undefined {
    const hashes = [hashOf(caller, key, model), hashOf(caller, key)];
    for (let added = 1; transcript && added < transcript.length && added <= MOST_TURNS_ADDED; added++)
      hashes.push(hashOf(caller, transcript.historyHash(transcript.length - added)));
    return hashes
      .map((hash) => this.#calls.get(hash))
      .find((call): call is Exchange => isOpen(call) && !call.continued);
  }
}
