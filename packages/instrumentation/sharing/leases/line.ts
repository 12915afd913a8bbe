import type { Readable, Writable } from "node:stream";

/** What a supervisor and a worker tell each other about an open lease. Every figure is in nanos. */
export type Message =
  /** The worker lowers its lease by `released`, and asks for more. */
  | { type: "ask"; released: number; need: number; want: number }
  | { type: "grant"; usd: number }
  /** The worker is to give back what it has not used, down to `share` while it is at work. */
  | { type: "recall"; share: number }
  /** The answer to a recall. `returning` is what the worker still holds and might yet give back. */
  | { type: "release"; released: number; returning: number };

const FIGURES = {
  ask: ["released", "need", "want"],
  grant: ["usd"],
  recall: ["share"],
  release: ["released", "returning"],
};

/** Of one message. It is several times the longest that we write. */
const MAX_LENGTH = 1024;

export function readMessage(text: string): Message | undefined {
  try {
    const message = JSON.parse(text);
    const isFigure = (name: string) => Number.isSafeInteger(message[name]) && message[name] >= 0;
    return FIGURES[message.type as Message["type"]].every(isFigure) ? message : undefined;
  } catch {
    return undefined;
  }
}

/** A connection beside a lease's request, with one JSON message a line. */
export class Line {
  readonly closed: Promise<void>;
  readonly #input: Readable;
  readonly #output: Writable;

  constructor(input: Readable, output: Writable) {
    this.#input = input;
    this.#output = output;
    this.closed = new Promise((resolve) => {
      for (const stream of [input, output]) stream.on("error", () => {}).on("close", () => resolve());
    });
  }

  /** Starts reading. A malformed message is ignored. */
  listen(hear: (message: Message) => void): void {
    let rest = "";
    this.#input.setEncoding("utf8").on("data", (chunk: string) => {
      const lines = (rest + chunk).split("\n");
      rest = lines.pop() as string;
      for (const message of lines.map(readMessage)) if (message) hear(message);
      if (rest.length > MAX_LENGTH) this.close();
    });
  }

  send(message: Message): void {
    this.#output.write(`${JSON.stringify(message)}\n`);
  }

  close(): void {
    this.#output.destroy();
  }
}
