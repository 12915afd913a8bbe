/** The longest that a batch waits for those of other busy senders, to share a sync with them. */
const GATHER_MS = 10;

interface Waiter {
  resolve(): void;
  reject(error: unknown): void;
}

/** Lets the batches that come at about the same time share one sync of the disk. One sync runs at a time. */
export class SharedSync {
  readonly #sync: () => Promise<void>;
  #waiting: Waiter[] = [];
  #underWay: Promise<void> | undefined;
  /** How many batches were waiting when the last sync ended. A lone sender waits for nobody. */
  #senders = 1;
  #timer: NodeJS.Timeout | undefined;

  constructor(sync: () => Promise<void>) {
    this.#sync = sync;
  }

  /** Settles as a sync does that begins after this call. */
  next(): Promise<void> {
    return new Promise((resolve, reject) => {
      this.#waiting.push({ resolve, reject });
      this.#startWhenGathered();
    });
  }

  /** Resolves once nobody is waiting. */
  async idle(): Promise<void> {
    while (this.#underWay || this.#waiting.length > 0) await (this.#underWay ?? this.#start());
  }

  #startWhenGathered(): void {
    if (this.#underWay || this.#waiting.length === 0) return;
    if (this.#waiting.length >= this.#senders) void this.#start();
    else this.#timer ??= setTimeout(() => void this.#start(), GATHER_MS);
  }

  #start(): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#underWay = this.#syncFor(this.#waiting.splice(0));
    return this.#underWay;
  }

  async #syncFor(group: Waiter[]): Promise<void> {
    try {
      await this.#sync();
      for (const { resolve } of group) resolve();
    } catch (error) {
      for (const { reject } of group) reject(error);
    }
    this.#underWay = undefined;
    this.#senders = group.length + this.#waiting.length;
    this.#startWhenGathered();
  }
}
