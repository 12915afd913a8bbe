import type { Backend, Command, Fields } from "../backend/index.ts";
import { execute, type Records } from "./execute.ts";

/** Past this many budgets with an `id`, those used longest ago are forgotten. A limit never is. */
const MAX_BUDGETS = 20_000;
const SWEEP_MS = 60_000;

/** A pool that only this process sees. */
export class MemoryBackend implements Backend, Records {
  readonly #records = new Map<string, { fields: Map<string, string>; until: number }>();
  readonly #budgets = new Set<string>();
  #sweptAt = Date.now();

  async run(commands: Command[]) {
    return this.runNow(commands);
  }

  runNow(commands: Command[]) {
    if (Date.now() > this.#sweptAt + SWEEP_MS) this.#sweep();
    return commands.map((command) => execute(this, command));
  }

  close(): void {}

  get(key: string, field: string): string | undefined {
    return this.#live(key)?.fields.get(field);
  }

  all(key: string): Fields {
    return Object.fromEntries(this.#live(key)?.fields ?? []);
  }

  set(key: string, field: string, value: string | null): void {
    const record = this.#live(key) ?? { fields: new Map(), until: Infinity };
    if (value === null) record.fields.delete(field);
    else record.fields.set(field, value);
    if (record.fields.size > 0) this.#records.set(key, record);
    else this.remove(key);
  }

  remove(key: string): void {
    this.#records.delete(key);
    this.#budgets.delete(key);
  }

  keep(key: string, ms: number): void {
    const record = this.#records.get(key);
    if (record) record.until = Date.now() + ms;
    if (!record || !key.startsWith("run:")) return;
    this.#budgets.delete(key);
    this.#budgets.add(key);
    if (this.#budgets.size > MAX_BUDGETS) this.remove(this.#budgets.values().next().value as string);
  }

  keys(prefix: string): string[] {
    return [...this.#records.keys()].filter((key) => key.startsWith(prefix) && this.#live(key));
  }

  #live(key: string) {
    const record = this.#records.get(key);
    return record && record.until > Date.now() ? record : undefined;
  }

  #sweep(): void {
    this.#sweptAt = Date.now();
    for (const key of this.#records.keys()) if (!this.#live(key)) this.remove(key);
  }
}
