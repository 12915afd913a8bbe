import type { Socket } from "node:net";
import { StringDecoder } from "node:string_decoder";
import { setImmediate } from "node:timers";
import type { CallMessage, Message, ToolMessage } from "./messages.ts";

export interface Listener {
  hear(message: Message): void;
  /** The other process has gone. */
  lost(): void;
}

/** The messages of all steps between one Node child and `exec`: a line of JSON each, with its step's number. */
export class Tunnel {
  readonly #socket: Socket;
  readonly #listeners = new Map<number, Listener>();
  #unsent = "";

  /** @param opened Is given the first message of each step that the other side opens. */
  constructor(socket: Socket, opened?: (step: number, opening: CallMessage | ToolMessage) => void) {
    this.#socket = socket;
    const decoder = new StringDecoder();
    let unfinished = "";
    const close = () => socket.destroy();
    socket.setNoDelay().on("error", close).on("end", close);
    socket.on("close", () => {
      for (const listener of this.#listeners.values()) listener.lost();
    });
    socket.on("data", (bytes: Buffer) => {
      const lines = decoder.write(bytes).split("\n");
      lines[0] = unfinished + lines[0];
      unfinished = lines.pop() as string;
      try {
        for (const line of lines) {
          const [step, message] = JSON.parse(line) as [number, Message];
          if (message.type === "call" || message.type === "tool") opened?.(step, message);
          else this.#listeners.get(step)?.hear(message);
        }
      } catch {
        close();
      }
    });
  }

  get isOpen(): boolean {
    return !this.#socket.destroyed;
  }

  /** The tunnel keeps its process alive only while a step listens. */
  listen(step: number, listener: Listener): void {
    this.#listeners.set(step, listener);
    this.#socket.ref();
  }

  forget(step: number): void {
    this.#listeners.delete(step);
    if (this.#listeners.size === 0) this.#socket.unref();
  }

  /** What is sent in one turn of the event loop is one write, which costs more than the rest of a step. */
  send(step: number, message: Message): void {
    if (this.#unsent === "") setImmediate(this.#flush);
    this.#unsent += `${JSON.stringify([step, message])}\n`;
    // The caller may go straight on to block in `spawnSync`, on a child that waits for this step's hold.
    if (message.type === "left") this.#flush();
  }

  readonly #flush = () => {
    if (this.#unsent && this.#socket.writable) this.#socket.write(this.#unsent);
    this.#unsent = "";
  };
}
