import { log } from "../log.ts";
import type { AlertStore } from "../store/index.ts";
import type { Alert } from "./alert.ts";
import { type AlertSources, evaluate, type OpenAlert } from "./evaluate.ts";
import { post } from "./webhook.ts";

const MAX_UNSENT = 1000;
const FIRST_RETRY_MS = 1000;
const LONGEST_RETRY_MS = 60_000;

/** Saved as one value, so that an alert cannot be open after a crash without its message being sent or queued. */
interface State {
  open: OpenAlert[];
  unsent: Alert[];
}

/**
 * The open alerts and the messages about them that a webhook has yet to take. Both outlive the process. Of replicas
 * that share a store, one at a time is the leader, which checks and sends. A message is saved before it is sent.
 */
export class Alerts {
  readonly #sources: AlertSources;
  readonly #alertStore: AlertStore;
  #state: State = { open: [], unsent: [] };
  /** The claim under which `#state` was loaded, if this replica is the leader. */
  #term: number | undefined;
  #saved = "";
  #changing: Promise<unknown> = Promise.resolve();
  /** By webhook. One that is down holds up only its own messages, and those stay in order. */
  readonly #failures = new Map<string, { waitMs: number; retryAt: number }>();
  readonly #sending = new Map<string, Promise<void>>();

  constructor(sources: AlertSources, alertStore: AlertStore) {
    this.#sources = sources;
    this.#alertStore = alertStore;
  }

  /** Oldest first. */
  open(): Alert[] {
    return this.#state.open.map(({ alert }) => alert);
  }

  /** Tries to become or stay the leader, and says whether it is. If not, it learns what the leader has found. */
  claim(): Promise<boolean> {
    return this.#inTurn(async () => {
      const term = await this.#alertStore.claim();
      if (term === undefined || term !== this.#term)
        this.#state = ((await this.#alertStore.load()) as State | undefined) ?? { open: [], unsent: [] };
      if (term !== this.#term) this.#saved = JSON.stringify(this.#state);
      this.#term = term;
      return term !== undefined;
    });
  }

  /** For the leader alone. */
  async check(now: number): Promise<void> {
    const term = this.#term;
    const { open, changed } = await evaluate(this.#state.open, this.#sources, now);
    const saved = await this.#change(term, (state) => {
      const unsent = [...state.unsent, ...changed].filter((alert) => this.#webhookOf(alert));
      return { open, unsent: unsent.slice(-MAX_UNSENT) };
    });
    for (const { status, kind, taskClass, summary, explanation } of saved ? changed : []) {
      if (status === "firing") log.warn("Alert firing", { kind, taskClass, summary, explanation });
      else log.info("Alert resolved", { kind, taskClass });
    }
  }

  /** Resolves when no webhook has more that it will take now. It never rejects. */
  async deliver(now: number): Promise<void> {
    for (const webhook of new Set(this.#state.unsent.map((alert) => this.#webhookOf(alert)))) {
      if (!webhook || this.#sending.has(webhook) || now < (this.#failures.get(webhook)?.retryAt ?? 0))
        continue;
      const sending = this.#send(webhook, now)
        .catch((error) => log.warn("Alerts wait until the store is back", { error }))
        .finally(() => this.#sending.delete(webhook));
      this.#sending.set(webhook, sending);
    }
    await Promise.all(this.#sending.values());
  }

  async #send(webhook: string, now: number): Promise<void> {
    // A claim that has just been renewed outlasts one attempt.
    while (await this.claim()) {
      const term = this.#term;
      const alert = this.#state.unsent.find((each) => this.#webhookOf(each) === webhook);
      if (!alert) return;
      const delivery = await post(webhook, alert);
      const about = { kind: alert.kind, taskClass: alert.taskClass, ...delivery };
      if (delivery.outcome === "retry") {
        const waitMs = Math.min(
          LONGEST_RETRY_MS,
          2 * (this.#failures.get(webhook)?.waitMs ?? FIRST_RETRY_MS / 2),
        );
        this.#failures.set(webhook, { waitMs, retryAt: now + waitMs });
        log.warn("The webhook did not take an alert, which will be sent again", about);
        return;
      }
      if (delivery.outcome === "rejected") log.error("The webhook rejected an alert", about);
      this.#failures.delete(webhook);
      await this.#change(term, ({ open, unsent }) => {
        // It is forgotten here at once, so that it is not sent again if the store fails just now.
        this.#state = { open, unsent: unsent.filter((each) => each !== alert) };
        return this.#state;
      });
    }
  }

  /** Looked up each time, so the store never holds it and a corrected URL gets what was queued. */
  #webhookOf(alert: Alert): string | undefined {
    return this.#sources.policy.alertsFor(alert.taskClass).webhook;
  }

  /** Saves a change, unless the claim under which it was worked out has ended. */
  #change(term: number | undefined, change: (state: State) => State): Promise<boolean> {
    return this.#inTurn(async () => {
      if (term === undefined || term !== this.#term) return false;
      const state = change(this.#state);
      const text = JSON.stringify(state);
      if (text !== this.#saved && !(await this.#alertStore.save(state, term))) return false;
      this.#state = state;
      this.#saved = text;
      return true;
    });
  }

  #inTurn<Result>(work: () => Promise<Result>): Promise<Result> {
    const result = this.#changing.then(work);
    this.#changing = result.catch(() => {});
    return result;
  }
}
