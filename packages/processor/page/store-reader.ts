import { once } from "node:events";
import { Worker } from "node:worker_threads";
import type { Location } from "../store/index.ts";
import { type Answer, failure } from "./answer.ts";

export interface Question {
  view: string;
  search: string;
}

const MAX_WAITING = 64;
/** A thread that nobody has asked for this long ends, and gives its memory back. */
const IDLE_MS = 60_000;
/** A store that has frozen must not hold up every later question. */
const ANSWER_MS = 60_000;

/** Answers questions about stored runs one at a time, in a thread of its own, so that spans never wait. */
export class StoreReader {
  readonly #location: Location;
  #thread: Worker | undefined;
  #idle: NodeJS.Timeout | undefined;
  #last: Promise<unknown> = Promise.resolve();
  #waiting = 0;

  constructor(location: Location) {
    this.#location = location;
  }

  /** A question that is no longer `wanted` when its turn comes is skipped. */
  async ask(question: Question, wanted: () => boolean): Promise<Answer> {
    const busy = failure(503, `${MAX_WAITING} queries are waiting already. Try again in a moment.`);
    if (this.#waiting >= MAX_WAITING) return busy;
    this.#waiting++;
    const answer = this.#last.then(() => (wanted() ? this.#send(question) : busy));
    this.#last = Promise.allSettled([answer]).then(() => this.#waiting--);
    return answer;
  }

  async close(): Promise<void> {
    await this.#endThread();
  }

  async #send(question: Question): Promise<Answer> {
    clearTimeout(this.#idle);
    this.#thread ??= new Worker(new URL("store-thread.js", import.meta.url), { workerData: this.#location });
    this.#thread.postMessage(question);
    try {
      const [answer] = await once(this.#thread, "message", { signal: AbortSignal.timeout(ANSWER_MS) });
      this.#idle = setTimeout(() => this.#endThread(), IDLE_MS);
      return answer;
    } catch (error) {
      void this.#endThread();
      if ((error as Error).name !== "AbortError") throw error;
      return failure(503, "The store gave no answer within a minute. Try a shorter period.");
    }
  }

  #endThread(): Promise<number> | undefined {
    clearTimeout(this.#idle);
    const thread = this.#thread;
    this.#thread = undefined;
    return thread?.terminate();
  }
}
