import { type Fullest, type Layer, type Merged, mergeLayers, USUAL_DECAY } from "./layers.ts";
import type { AlertPolicy, Ceilings, ClassPolicy, ProcessorPolicy, ToolPolicy } from "./resolved.ts";
import type { PolicySettings } from "./schema/policy.ts";

function resolveCeilings(ceilings: NonNullable<Merged["ceilings"]>): Ceilings {
  const tokens: Fullest<NonNullable<typeof ceilings.tokens>> = ceilings.tokens ?? {};
  return {
    usd: ceilings.usd ?? Infinity,
    tokens: tokens.total ?? Infinity,
    input: tokens.input ?? Infinity,
    cacheRead: tokens.cacheRead ?? Infinity,
    cacheWrite: tokens.cacheWrite ?? Infinity,
    output: tokens.output ?? Infinity,
    reasoning: tokens.reasoning ?? Infinity,
    toolCalls: ceilings.toolCalls ?? Infinity,
    retries: ceilings.retries ?? Infinity,
    wallClockMs: ceilings.wallClock ?? Infinity,
  };
}

/** The step kind of each name. The last layer that mentions a name decides. */
function kindsOf(layers: Layer[], members: "tools" | "nodes" | "agents"): Map<string, string> {
  const kinds = new Map<string, string>();
  for (const { settings } of layers) {
    if (members === "tools")
      for (const [name, { kind }] of settings.tools ?? []) if (kind) kinds.set(name, kind);
    for (const [kind, listed] of settings.kinds ?? [])
      for (const name of listed[members] ?? []) kinds.set(name, kind);
  }
  return kinds;
}

function resolveTools(tools: Merged["tools"], kinds: Map<string, string>): Map<string, ToolPolicy> {
  const resolved = new Map<string, ToolPolicy>();
  for (const name of [...(tools?.keys() ?? []), ...kinds.keys()]) {
    const { usd = 0, latency, optional = false, maxCalls = Infinity } = tools?.get(name) ?? {};
    resolved.set(name, { price: usd, latencyMs: latency, kind: kinds.get(name), optional, maxCalls });
  }
  return resolved;
}

/** The entries for which `pick` has a value. */
function picked<From, To>(entries: Map<string, From> | undefined, pick: (value: From) => To | undefined) {
  const result = new Map<string, To>();
  for (const [name, value] of entries ?? []) {
    const kept = pick(value);
    if (kept !== undefined) result.set(name, kept);
  }
  return result;
}

export function resolveClass(layers: Layer[], forcedMode: ClassPolicy["mode"] | undefined): ClassPolicy {
  const merged = mergeLayers(layers);
  const { slowTool, model = new Map<string, string>(), ...rungs } = merged.ladder;
  const { cheap, strong, threshold, margin } = merged.confidence;
  const reserve = merged.reserve?.verification ?? Infinity;
  return {
    mode: forcedMode ?? merged.mode,
    ceilings: resolveCeilings(merged.ceilings ?? {}),
    keepBack: merged.keepBack,
    minOutputTokens: merged.minOutputTokens,
    maxWaitMs: merged.maxWait,
    idleMs: merged.idle,
    tools: resolveTools(merged.tools, kindsOf(layers, "tools")),
    partitions: picked(merged.partitions, (share) => (share === Infinity ? undefined : share)),
    decay: picked(merged.decay, (decay) =>
      decay ? { share: decay.share ?? USUAL_DECAY.share, rate: decay.rate ?? USUAL_DECAY.rate } : undefined,
    ),
    reserve: reserve === Infinity ? 0 : reserve,
    nodeKinds: kindsOf(layers, "nodes"),
    agentKinds: kindsOf(layers, "agents"),
    kindModels: picked(merged.kinds, (kind) => kind.model),
    ladder: { ...rungs, slowToolMs: slowTool, models: model },
    confidence: { cheap, strong, threshold, margin },
    loops: merged.loops,
    atCeiling: merged.atCeiling,
    askForMs: merged.askFor,
    exhaustedMessages: merged.exhaustedMessage ?? new Map(),
  };
}

/** For a child run that is a part of its parent's task: it has the same ceilings, and the tail is already reserved. */
export const asPartOfTask = (policy: ClassPolicy): ClassPolicy =>
  policy.reserve > 0 ? { ...policy, reserve: 0 } : policy;

export function resolveAlerts(layers: Layer[]): AlertPolicy {
  const { window, webhook, traceUrl, ...thresholds } = mergeLayers(layers).alerts;
  return { ...thresholds, windowMs: window, webhook: webhook || undefined, traceUrl: traceUrl || undefined };
}

export function resolveProcessor(settings: PolicySettings["processor"] = {}): ProcessorPolicy {
  return {
    maxBatchBytes: settings.maxBatchSize ?? 64 * 2 ** 20,
    maxSpoolBytes: settings.maxSpoolSize ?? 4 * 2 ** 30,
    maxLabelValues: settings.maxLabelValues ?? 100,
    forward: (settings.forward ?? []).map((destination) => {
      if (typeof destination === "string") return { url: destination };
      const { headers = [], timeout, queue, ...rest } = destination;
      return {
        ...rest,
        headers: Object.fromEntries(headers),
        timeoutMs: timeout,
        queue: { concurrency: queue?.concurrency, maxBytes: queue?.maxSize },
      };
    }),
  };
}
