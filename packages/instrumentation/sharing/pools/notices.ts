import { postMessage } from "../../../pool/index.ts";
import type { Warnings } from "../../run/warnings.ts";
import type { Ticker } from "./ticker.ts";

/** The pauses between attempts. A process that is ending waits for them, so they are short. */
const RETRY_MS = [250, 1000];

/** What agents tell the webhook themselves, so that it works without a processor. */
export class Notices {
  readonly #ticker: Ticker;
  readonly #warnings: Warnings;
  readonly #underWay = new Set<Promise<unknown>>();

  constructor(ticker: Ticker, warnings: Warnings) {
    this.#ticker = ticker;
    this.#warnings = warnings;
  }

  /** Runs work that tells of something, outside any run, where `delivered` can wait for it. */
  start(work: () => Promise<unknown>): void {
    const done = this.#ticker.outsideRuns(() =>
      work()
        .catch(() => {})
        .finally(() => this.#underWay.delete(done)),
    ) as Promise<unknown>;
    this.#underWay.add(done);
  }

  delivered(): Promise<unknown> {
    return Promise.all(this.#underWay);
  }

  /** Logs a notice, and posts it if there is a webhook. False if it is worth trying again later. */
  async post(webhook: string | undefined, notice: { summary: string }): Promise<boolean> {
    this.#warnings.say(notice.summary);
    if (webhook === undefined) return true;
    for (const pause of [...RETRY_MS, undefined]) {
      const delivery = await postMessage(webhook, [notice.summary], notice);
      if (delivery.outcome === "sent") break;
      if (pause === undefined || delivery.outcome === "rejected") {
        this.#warnings.say(`the webhook did not take that notice (${delivery.cause}).`);
        return delivery.outcome === "rejected";
      }
      await this.#ticker.sleep(pause);
    }
    return true;
  }
}
