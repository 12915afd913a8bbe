import {
  type Baggage,
  type BaggageEntry,
  type Context,
  propagation,
  type TextMapPropagator,
} from "@opentelemetry/api";
import { REGISTRY, type Registry } from "./host.ts";

const LEDGER_KEY = /^\s*runledger(\.|%2e)/i;
const NO_ENTRIES = propagation.createBaggage();

export type ReadLedger = () => Record<string, string>;

/** Other people's entries, and beside them the ledger's as they are at the time of asking. */
class LedgerBaggage implements Baggage {
  readonly others: Baggage;
  readonly #read: ReadLedger;

  constructor(others: Baggage, read: ReadLedger) {
    this.others = others;
    this.#read = read;
  }

  getEntry(key: string): BaggageEntry | undefined {
    const value = LEDGER_KEY.test(key) ? this.#read()[key] : undefined;
    return value === undefined ? this.others.getEntry(key) : { value };
  }

  getAllEntries(): [string, BaggageEntry][] {
    const entries = new Map(this.others.getAllEntries());
    for (const [key, value] of Object.entries(this.#read())) entries.set(key, { value });
    return [...entries];
  }

  setEntry(key: string, entry: BaggageEntry): Baggage {
    return new LedgerBaggage(this.others.setEntry(key, entry), this.#read);
  }

  removeEntry(key: string): Baggage {
    return this.removeEntries(key);
  }

  removeEntries(...keys: string[]): Baggage {
    return new LedgerBaggage(this.others.removeEntries(...keys), this.#read);
  }

  clear(): Baggage {
    return NO_ENTRIES;
  }
}

const othersOf = (baggage: Baggage) => (baggage instanceof LedgerBaggage ? baggage.others : baggage);

/** A context whose baggage shows the entries that `read` returns. */
export function withLedgerBaggage(context: Context, read: ReadLedger): Context {
  const others = othersOf(propagation.getBaggage(context) ?? NO_ENTRIES);
  return propagation.setBaggage(context, new LedgerBaggage(others, read));
}

/** A `baggage` header without its `runledger.*` members; empty if it had no others. */
export function withoutLedgerEntries(header: string): string {
  const members = header.split(",");
  const kept = members.filter((member) => !LEDGER_KEY.test(member));
  return kept.length === members.length ? header : kept.join(",").trim();
}

function withoutLedger(context: Context): Context {
  const baggage = propagation.getBaggage(context);
  if (!baggage) return context;
  const others = othersOf(baggage);
  const received = others.getAllEntries().flatMap(([key]) => (LEDGER_KEY.test(key) ? [key] : []));
  return propagation.setBaggage(context, others.removeEntries(...received));
}

/** Calls `seen` with the property's value now and whenever it is assigned. */
function watch<T extends object, K extends keyof T>(owner: T, key: K, seen: (value: T[K]) => void): void {
  let value = owner[key];
  // Another copy of this package may be watching already.
  const earlier = Object.getOwnPropertyDescriptor(owner, key)?.set;
  Object.defineProperty(owner, key, {
    configurable: true,
    enumerable: true,
    get: () => value,
    set(assigned: T[K]) {
      value = assigned;
      earlier?.(assigned);
      seen(assigned);
    },
  });
  seen(value);
}

/**
 * Keeps ledger entries from the host's propagator, whenever and through whichever copy of the API it is
 * registered. Each registration assigns the registry anew, and `propagation.disable()` deletes the slot.
 */
export function guardPropagators(): void {
  const guarded = new WeakSet<TextMapPropagator>();
  const guard = (propagator: TextMapPropagator | undefined) => {
    if (!propagator || guarded.has(propagator)) return;
    guarded.add(propagator);
    const inject = propagator.inject.bind(propagator);
    propagator.inject = (context, carrier, setter) => inject(withoutLedger(context), carrier, setter);
  };
  watch(globalThis as { [REGISTRY]?: Registry }, REGISTRY, (registry) => {
    if (registry) watch(registry, "propagation", guard);
  });
}
