import { type ModelRequest, nameOf, type TurnName } from "../../formats/index.ts";
import { Authors, isOpen, type Said } from "./authors.ts";

/** Such as the error, a stand-in for the reply and another question. */
const MOST_TURNS_ADDED = 3;

/** Finds the run of a call that failed or was refused, so that trying again earns no new budget. */
export class Unanswered {
  readonly #calls = new Authors();

  /** @param continued The call had been joined to its run. If not, only what people typed is known of it. */
  add(circle: TurnName, said: Said, request: ModelRequest, continued: boolean): void {
    const { key, model } = request;
    this.#calls.addUntilContinued(continued ? nameOf(circle, key) : nameOf(circle, key, model), said);
  }

  find(circle: TurnName, { key, model, transcript }: ModelRequest): Said | undefined {
    const names = [nameOf(circle, key, model), nameOf(circle, key)];
    for (let added = 1; transcript && added < transcript.length && added <= MOST_TURNS_ADDED; added++)
      names.push(nameOf(circle, transcript.after(transcript.length - added).history));
    return names
      .map((name) => this.#calls.of(name))
      .find((call): call is Said => isOpen(call) && !call.continued);
  }
}
