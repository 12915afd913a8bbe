import type { Socket } from "node:net";
import { createInterface } from "node:readline";
import type { FirstMessage, Message } from "./messages.ts";

/** The message with which one side has ended a step; undefined if its process has gone. */
type Done = Extract<Message, { type: "done" }> | undefined;

/** One side of one step in a tunnel. */
export class Channel {
  /** Resolves when the other side has ended the step. */
  readonly ended: Promise<Done>;
  readonly #write: (message: Message) => void;
  readonly #forget: () => void;
  readonly #inbox: Message[] = [];
  readonly #readers: ((message: Message | undefined) => void)[] = [];
  #end!: (done: Done) => void;
  #isOpen = true;

  constructor(write: (message: Message) => void, forget: () => void) {
    this.#write = write;
    this.#forget = forget;
    this.ended = new Promise((resolve) => {
      this.#end = resolve;
    });
  }

  send(message: Message): void {
    if (!this.#isOpen) return;
    this.#write(message);
    if (message.type === "done") this.#close();
  }

  /** The next message; undefined once the step has ended and none is left. */
  async next(): Promise<Message | undefined> {
    if (this.#inbox.length > 0 || !this.#isOpen) return this.#inbox.shift();
    return new Promise((resolve) => this.#readers.push(resolve));
  }

  hear(message: Message | undefined): void {
    if (message === undefined || message.type === "done") {
      this.#end(message);
      this.#close();
    } else if (this.#readers.length > 0) this.#readers.shift()?.(message);
    else this.#inbox.push(message);
  }

  #close(): void {
    this.#isOpen = false;
    this.#forget();
    for (const reader of this.#readers.splice(0)) reader(undefined);
  }
}

/** The messages of all steps between one Node child and `exec`: a line of JSON each, with its step's number. */
export class Tunnel {
  readonly #socket: Socket;
  readonly #channels = new Map<number, Channel>();
  #opened = 0;

  /** @param serve Is given each step that the other side opens. */
  constructor(socket: Socket, serve?: (channel: Channel, first: FirstMessage) => void) {
    this.#socket = socket;
    const close = () => socket.destroy();
    socket.setNoDelay().on("error", close).on("end", close);
    socket.on("close", () => {
      for (const channel of this.#channels.values()) channel.hear(undefined);
    });
    createInterface({ input: socket })
      .on("error", close)
      .on("line", (line) => {
        try {
          const [step, message] = JSON.parse(line) as [number, Message];
          if ("scope" in message) serve?.(this.#channel(step), message);
          else this.#channels.get(step)?.hear(message);
        } catch {
          close();
        }
      });
  }

  get isOpen(): boolean {
    return !this.#socket.destroyed;
  }

  open(first: FirstMessage): Channel {
    const channel = this.#channel(++this.#opened);
    channel.send(first);
    return channel;
  }

  /** The tunnel keeps its process alive only while a step is open. */
  #channel(step: number): Channel {
    const socket = this.#socket;
    const channel = new Channel(
      (message) => socket.writable && socket.write(`${asLine([step, message])}\n`),
      () => this.#channels.delete(step) && this.#channels.size === 0 && socket.unref(),
    );
    this.#channels.set(step, channel);
    socket.ref();
    return channel;
  }
}

/** Later versions of Node take Unicode's separators, which JSON leaves as they are, for the end of a line. */
const asLine = (value: unknown): string =>
  JSON.stringify(value).replaceAll("\u2028", "\\u2028").replaceAll("\u2029", "\\u2029");
