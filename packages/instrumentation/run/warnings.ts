/** Causes can hold names from traffic, so their number is bounded. */
const MAX_CAUSES = 200;

/** What Runledger has to tell the operator. */
export class Warnings {
  readonly #said = new Set<string>();
  readonly #write: (line: string) => void;

  constructor(write = (line: string): unknown => process.stderr.write(line)) {
    this.#write = write;
  }

  /** Writes one line, once per cause. */
  once(cause: string, message: string): void {
    if (this.#said.has(cause) || this.#said.size >= MAX_CAUSES) return;
    this.#said.add(cause);
    this.say(message);
  }

  /** Writes one line about an event, such as an outage, that can rightly come again. */
  say(message: string): void {
    this.#write(`runledger: ${message}\n`);
  }

  /** Keeps a fault of ours from breaking the user's call: it is logged once and the result is undefined. */
  guarded<T>(doing: string, work: () => T): T | undefined {
    try {
      return work();
    } catch (error) {
      this.once(
        `${doing} ${error instanceof Error && error.name}`,
        `failed while ${doing}; the call itself goes on. ${error}`,
      );
      return undefined;
    }
  }
}
