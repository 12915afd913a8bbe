import { setTimeout as sleep } from "node:timers/promises";
import { log } from "../log.ts";
import type { Spool } from "../spool/index.ts";
import type { Destination } from "./destination.ts";
import { Queue } from "./queue.ts";

/** What was delivered in the last this many milliseconds before a crash is sent again. */
const SAVE_DELAY_MS = 50;

/** Sends the spool's batches to every destination, each at its own pace. */
export class Forwarder {
  readonly queues: readonly Queue[];
  readonly #spool: Spool;
  #saveTimer: NodeJS.Timeout | undefined;
  #closed = false;

  constructor(spool: Spool, destinations: readonly Destination[], id: string, maxSpoolBytes: number) {
    this.#spool = spool;
    const onChange = () => {
      if (this.#closed) return;
      this.#saveTimer ??= setTimeout(() => this.#save(), SAVE_DELAY_MS);
      this.wake();
    };
    this.queues = destinations.map(
      (destination) => new Queue({ destination, spool, maxSpoolBytes, id, onChange }),
    );
    for (const [name, done] of spool.marks) {
      const removed = name.includes("://") && !this.queues.some((queue) => queue.name === name);
      if (!removed || done < spool.tail || done >= spool.head) continue;
      log.warn("a destination was removed; its backlog will not be sent to it", {
        destination: name,
        bytes: spool.head - done,
      });
    }
    this.#save();
  }

  /** No destination needs a batch up to this sequence. */
  get done(): number {
    return Math.min(this.#spool.head, ...this.queues.map((queue) => queue.backlog.done));
  }

  /** Call when the spool has grown. */
  wake(): void {
    let taken = this.#spool.head;
    for (const queue of this.queues) {
      try {
        queue.sendDue();
      } catch (error) {
        log.error("cannot read the spool", { error });
      }
      taken = Math.min(taken, queue.backlog.taken);
    }
    this.#spool.forget(taken);
  }

  /** Gives the destinations that are up `graceMs` to catch up. The rest waits for the next start. */
  async close(graceMs: number): Promise<void> {
    const deadline = performance.now() + graceMs;
    while (this.queues.some((queue) => queue.catchingUp) && performance.now() < deadline) await sleep(10);
    this.#closed = true;
    for (const queue of this.queues) queue.close();
    this.#save();
  }

  #save(): void {
    clearTimeout(this.#saveTimer);
    this.#saveTimer = undefined;
    try {
      this.#spool.setMarks(this.queues.map((queue) => [queue.name, queue.backlog.done]));
    } catch (error) {
      log.warn("cannot record what was delivered; a restart may send it again", { error });
    }
  }
}
