import { createPriceBook, type PriceBook } from "../prices/index.ts";
import { cacheKey } from "./cache-key.ts";
import { layersOf } from "./layers.ts";
import { createClassifier } from "./match.ts";
import { resolveAlerts, resolveClass, resolveProcessor } from "./resolve.ts";
import { resolveLimits, resolvePool } from "./resolve-pool.ts";
import type {
  AlertPolicy,
  Classification,
  ClassPolicy,
  Limit,
  PoolPolicy,
  ProcessorPolicy,
  RetentionSetting,
  RunFacts,
} from "./resolved.ts";
import { USUAL_UPSTREAMS } from "./schema/gate.ts";
import type { PolicyInput, PolicySettings } from "./schema/policy.ts";
import type { ClassInput } from "./schema/run-settings.ts";
import { validateMode, validateOverrides, validatePolicy, validateRedisUrl } from "./validate.ts";
import { readYaml, type Source } from "./yaml-source.ts";

export type Environment = Readonly<Record<string, string | undefined>>;

/** What beats everything that the policy says. */
interface Forced {
  mode?: ClassPolicy["mode"] | undefined;
  poolUrl?: string | undefined;
}

/** Overrides may differ on every run, as when a ceiling is a customer's balance. */
const MAX_CACHED_OVERRIDES = 1024;

/** A validated policy. It never changes. */
export class Policy {
  /** The validated settings and where they were written, for `runledger check`. */
  readonly settings: PolicySettings;
  readonly source: Source;
  /** The mode that every class is in, whatever it says itself. */
  readonly forcedMode: ClassPolicy["mode"] | undefined;
  readonly boundary: "conversation" | "process";
  readonly prices: PriceBook;
  readonly limits: Limit[];
  /** In lower case: a host, or `*.` and a domain, either with an optional `:port`. */
  readonly propagateTo: string[];
  readonly acceptBaggage: boolean;
  /** Where `runledger gate` may send requests, by name. No address ends in a slash. */
  readonly upstreams: ReadonlyMap<string, string>;
  readonly timezone: string;
  readonly pool: PoolPolicy;
  readonly retention: RetentionSetting;
  readonly processor: ProcessorPolicy;
  /** `facts.route` is the request's path as it was sent; `facts.header` is asked in lower case. */
  readonly classify: (facts: RunFacts) => Classification;
  readonly #classes = new Map<string | undefined, ClassPolicy>();
  readonly #alerts = new Map<string | undefined, AlertPolicy>();
  readonly #overridden = new Map<string, ClassPolicy>();
  #usesPool: boolean | undefined;

  constructor(settings: PolicySettings, source: Source, forced: Forced = {}) {
    this.settings = settings;
    this.source = source;
    this.forcedMode = forced.mode;
    this.boundary = settings.boundary ?? "conversation";
    this.prices = createPriceBook(settings.models);
    this.limits = resolveLimits(settings);
    this.timezone = settings.timezone ?? "UTC";
    this.propagateTo = (settings.propagateTo ?? []).map((host) => host.toLowerCase());
    this.upstreams = new Map([...USUAL_UPSTREAMS, ...(settings.gate?.upstreams ?? [])]);
    this.acceptBaggage = settings.acceptBaggage ?? false;
    this.pool = resolvePool(settings, forced.poolUrl);
    this.retention = { totalsMs: settings.retention?.totals, stepsMs: settings.retention?.steps };
    this.processor = resolveProcessor(settings.processor);
    this.classify = createClassifier(settings.classes ?? new Map(), settings.defaults ?? {});
  }

  /** Whether it has anything that processes must share. In shadow mode nothing is. */
  get usesPool(): boolean {
    this.#usesPool ??= [undefined, ...this.classNames].some((name) => {
      const { mode, atCeiling } = this.forClass(name);
      return mode === "enforce" && (this.limits.length > 0 || this.settings.control || atCeiling === "ask");
    });
    return this.#usesPool;
  }

  /** What applies to a run. A class that the policy does not name gets the defaults. */
  forClass(taskClass: string | undefined, overrides?: ClassInput): ClassPolicy {
    const name = this.#named(taskClass);
    if (overrides !== undefined) return this.#withOverrides(name, overrides);
    let resolved = this.#classes.get(name);
    if (!resolved) {
      resolved = resolveClass(layersOf(this.settings, name), this.forcedMode);
      this.#classes.set(name, resolved);
    }
    return resolved;
  }

  #withOverrides(name: string | undefined, overrides: ClassInput): ClassPolicy {
    const key = cacheKey([name, overrides]);
    let resolved = key === undefined ? undefined : this.#overridden.get(key);
    if (resolved) return resolved;
    resolved = resolveClass(layersOf(this.settings, name, validateOverrides(overrides)), this.forcedMode);
    if (this.#overridden.size >= MAX_CACHED_OVERRIDES) this.#overridden.clear();
    if (key !== undefined) this.#overridden.set(key, resolved);
    return resolved;
  }

  alertsFor(taskClass: string | undefined): AlertPolicy {
    const name = this.#named(taskClass);
    const resolved = this.#alerts.get(name) ?? resolveAlerts(layersOf(this.settings, name));
    this.#alerts.set(name, resolved);
    return resolved;
  }

  /** The classes that the policy names, in the order in which they were written. */
  get classNames(): string[] {
    return [...(this.settings.classes?.keys() ?? [])];
  }

  names(taskClass: string): boolean {
    return this.settings.classes?.has(taskClass) ?? false;
  }

  #named(taskClass: string | undefined): string | undefined {
    return taskClass !== undefined && this.names(taskClass) ? taskClass : undefined;
  }

  withMode(mode: ClassPolicy["mode"]): Policy {
    return new Policy(this.settings, this.source, { mode, poolUrl: this.pool.url });
  }

  /** Applies `RUNLEDGER_MODE` and `RUNLEDGER_REDIS_URL`. */
  withEnvironment({ RUNLEDGER_MODE: mode, RUNLEDGER_REDIS_URL: url }: Environment): Policy {
    return new Policy(this.settings, this.source, {
      mode: mode ? validateMode({ data: mode, file: "RUNLEDGER_MODE" }) : this.forcedMode,
      poolUrl: url ? validateRedisUrl({ data: url, file: "RUNLEDGER_REDIS_URL" }) : this.pool.url,
    });
  }
}

const fromSource = (source: Source): Policy => new Policy(validatePolicy(source), source);

/** Reads a policy file's text: YAML, and so JSON too. Throws a `PolicyError` that lists every mistake. */
export const parsePolicy = (text: string, fileName: string): Policy =>
  fromSource({ ...readYaml(text, fileName), text });

/**
 * Validates a policy given in code. Throws a `PolicyError` that lists every mistake.
 *
 * @example definePolicy({ defaults: { ceilings: { usd: 2, wallClock: "5m" } } })
 */
export const definePolicy = (input: PolicyInput): Policy => fromSource({ data: input });
