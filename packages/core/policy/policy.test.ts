import { describe, expect, test } from "vitest";
import { definePolicy, loadPolicy, PolicyError, parsePolicy } from "./index.ts";

const parse = (text) => parsePolicy(text, "runledger.yaml");

const sample = `
defaults:
  ceilings: { usd: 2, toolCalls: 50, wallClock: 5m }
tools:
  web_search: { usd: 0.005, latency: 2s, kind: retrieval, optional: true, maxCalls: 10 }
models:
  tuned: { input: 3, output: 12, maxOutputTokens: 16384 }
classes:
  research: { match: { route: /research }, decay: { retrieval: { share: 50%, rate: 10% } } }
  extraction: { ceilings: { usd: 0.25 }, reserve: { verification: 25% } }
limits: [{ per: tenant, usd: 200, window: 1d }]
propagateTo: [Workers.internal]
acceptBaggage: true
`;

describe("a policy file", () => {
  test.each([
    ["as it is", sample],
    ["with no-break spaces", sample.replaceAll(": ", ":\u00A0").replaceAll("\n  ", "\n\u00A0\u00A0")],
    ["with kinds in capitals", sample.replaceAll("retrieval", "Retrieval")],
    ["with a BOM and CRLF", `\uFEFF${sample.replaceAll("\n", "\r\n")}`],
    [
      "in other spellings",
      sample
        .replace("toolCalls", "tool_calls")
        .replace("wallClock: 5m", "Wall-Clock: 5 min")
        .replace("usd: 2,", "USD: $2,"),
    ],
  ])("%s", (_, text) => {
    const policy = parse(text);
    expect(policy.forClass("extraction")).toMatchObject({
      ceilings: { usd: 0.25e9, toolCalls: 50, wallClockMs: 300_000, tokens: Infinity },
      reserve: 0.25,
    });
    expect(policy.forClass("research").decay.get("retrieval")).toEqual({ share: 0.5, rate: 0.1 });
    expect(policy.forClass("other").tools.get("web_search")).toEqual({
      price: 5e6,
      latencyMs: 2000,
      kind: "retrieval",
      optional: true,
      maxCalls: 10,
    });
    expect(policy).toMatchObject({
      limits: [{ per: "tenant", window: 86_400_000 }],
      propagateTo: ["workers.internal"],
      acceptBaggage: true,
    });
    expect(policy.prices.find({ model: "tuned", provider: "", at: 0 }).maxOutputTokens).toBe(16_384);
  });

  test("may be JSON, or share settings through anchors", () => {
    expect(parse('{\n\t"defaults": {"ceilings": {"usd": 1.5}}\n}').forClass("a").ceilings.usd).toBe(1.5e9);
    const anchored = parse(
      "classes:\n  a: { ceilings: &c { usd: 1, retries: 2 } }\n  b: { ceilings: { <<: *c, usd: 3 } }",
    );
    expect(anchored.forClass("b").ceilings).toMatchObject({ usd: 3e9, retries: 2 });
  });

  test("with nothing in it only observes", () => {
    const policy = parse("# nothing yet\n");
    expect(new Set(Object.values(policy.forClass("a").ceilings))).toEqual(new Set([Infinity]));
    expect(policy).toMatchObject({
      acceptBaggage: false,
      pool: { whenDown: "refuse" },
      retention: { totalsMs: undefined, stepsMs: undefined },
    });
  });

  test.each([
    ["90d", { totalsMs: 90 * 86_400_000, stepsMs: 90 * 86_400_000 }],
    ["off", { totalsMs: Infinity, stepsMs: Infinity }],
    ["{ Steps: 1 week }", { totalsMs: undefined, stepsMs: 7 * 86_400_000 }],
  ])("reads retention: %s", (text, retention) => {
    expect(parse(`retention: ${text}`).retention).toEqual(retention);
  });

  test.each(["__proto__", "constructor", "007", "no"])("keeps the name %s as text", (name) => {
    const policy = parse(`classes:\n  ${name}: { ceilings: { usd: 1 }, tools: { ${name}: { usd: 2 } } }`);
    expect(policy.forClass(name).tools.get(name).price).toBe(2e9);
    expect(policy.forClass("toString").ceilings.usd).toBe(Infinity);
  });
});

describe("layers", () => {
  const policy = definePolicy({
    mode: "shadow",
    tools: { search: { usd: 0.01, kind: "retrieval" } },
    defaults: {
      ceilings: { usd: 2, tokens: "200k", wallClock: 1500 },
      preset: "explore",
      ladder: { model: "small" },
    },
    classes: {
      strict: {
        mode: "enforce",
        ceilings: { tokens: { output: 500 }, wallClock: "off" },
        preset: "verify",
        decay: { retrieval: { rate: "50%" } },
        ladder: { skipReflection: "off", model: { big: "medium" } },
        tools: { search: { maxCalls: 3 } },
        kinds: { verification: { tools: ["search"], nodes: "check", agents: ["critic"], model: "judge" } },
      },
      plain: { ladder: "off", decay: { retrieval: "off" }, preset: "verify", reserve: "10%" },
    },
  });

  test("code beats class beats defaults, key by key", () => {
    expect(policy.forClass("strict", { ceilings: { usd: 1, tokens: undefined } })).toMatchObject({
      mode: "enforce",
      ceilings: { usd: 1e9, tokens: 200_000, output: 500, wallClockMs: Infinity },
      reserve: 0.25,
      decay: new Map([["retrieval", { share: 0.6, rate: 0.5 }]]),
      ladder: {
        dropTools: 0.6,
        skipReflection: Infinity,
        models: new Map([
          ["*", "small"],
          ["big", "medium"],
        ]),
      },
      tools: new Map([
        ["search", { price: 1e7, latencyMs: undefined, kind: "verification", optional: false, maxCalls: 3 }],
      ]),
      nodeKinds: new Map([["check", "verification"]]),
      agentKinds: new Map([["critic", "verification"]]),
      kindModels: new Map([["verification", "judge"]]),
    });
    expect(policy.forClass("other")).toMatchObject({
      mode: "shadow",
      ceilings: { usd: 2e9, wallClockMs: 1500 },
    });
  });

  test("off switches a section off, and a key beats the preset beside it", () => {
    expect(policy.forClass("plain")).toMatchObject({
      ladder: { finalAnswer: Infinity },
      decay: new Map(),
      reserve: 0.1,
    });
  });

  test("equal overrides are resolved once, for each class", () => {
    const resolved = policy.forClass("plain", { ceilings: { usd: 1 } });
    expect(policy.forClass("plain", { ceilings: { usd: 1 } })).toBe(resolved);
    expect(policy.forClass("strict", { ceilings: { usd: 1 } }).reserve).toBe(0.25);
  });

  test("a bad override throws, whatever came before it", () => {
    expect(policy.forClass("a", { ceilings: { usd: Infinity } }).ceilings.usd).toBe(Infinity);
    policy.forClass("a", { ceilings: {} });
    for (const ceilings of [
      { usd: Number.NaN },
      { usd: null },
      { usd: -1 },
      { uds: 1 },
      { usd: 1n },
      { usd: () => 1 },
      2,
    ]) {
      expect(() => policy.forClass("a", { ceilings })).toThrow(PolicyError);
    }
  });

  test("a forced mode beats even code", () => {
    expect(policy.withMode("shadow").forClass("strict", { mode: "enforce" }).mode).toBe("shadow");
  });
});

test("alerts are set at the top, in the defaults or per class", () => {
  const policy = parse(`
alerts: { webhook: "https://hooks.example/a", traceUrl: "http://jaeger:16686/trace/{traceId}" }
defaults: { alerts: { window: 10m, spendPerHour: $5 } }
classes:
  batch: { alerts: { tailRatio: off, webhook: off } }
  quiet: { alerts: off }`);
  expect(policy.alertsFor("chat")).toMatchObject({
    webhook: "https://hooks.example/a",
    tailRatio: 10,
    spendPerHour: 5e9,
  });
  expect(policy.alertsFor("batch")).toMatchObject({
    webhook: undefined,
    tailRatio: Infinity,
    windowMs: 600_000,
  });
  expect(policy.alertsFor("quiet")).toMatchObject({ spendPerHour: Infinity, refusalRate: Infinity });
});

test("the processor's destinations are URLs or have settings", () => {
  const { processor } = parse(`
processor:
  maxSpoolSize: 1 GB
  forward: [http://tempo:4318, { url: "grpcs://far:4317", headers: { a: b }, timeout: 5s, queue: { maxSize: 1MiB } }]`);
  expect(processor).toMatchObject({
    maxSpoolBytes: 1e9,
    forward: [
      { url: "http://tempo:4318" },
      { headers: { a: "b" }, timeoutMs: 5000, queue: { maxBytes: 2 ** 20 } },
    ],
  });
});

describe("loadPolicy", () => {
  const capped = (usd) => `defaults: { ceilings: { usd: ${usd} } }`;
  const load = (files, env = {}, path = undefined) => loadPolicy({ path, env, read: (name) => files[name] });
  const usdOf = (policy) => policy.forClass("a").ceilings.usd / 1e9;

  test("takes the given path, RUNLEDGER_CONFIG, the working folder's file, or nothing", () => {
    const files = { a: capped(1), b: capped(2), "runledger.yml": capped(3) };
    const env = { RUNLEDGER_CONFIG: "b" };
    expect([load(files, env, "a"), load(files, env), load(files), load({})].map(usdOf)).toEqual([
      1,
      2,
      3,
      Infinity,
    ]);
  });

  test("takes the text in RUNLEDGER_POLICY before the working folder's file, and after a named one", () => {
    const files = { b: capped(2), "runledger.yml": capped(3) };
    const environments = [
      { RUNLEDGER_POLICY: capped(4) },
      { RUNLEDGER_POLICY: '{"defaults":{"ceilings":{"usd":5}}}' },
      { RUNLEDGER_POLICY: capped(4), RUNLEDGER_CONFIG: "b" },
      { RUNLEDGER_POLICY: " " },
    ];
    expect(environments.map((env) => usdOf(load(files, env)))).toEqual([4, 5, 2, 3]);
    expect(() => load({}, { RUNLEDGER_POLICY: capped("lots") })).toThrow(/^RUNLEDGER_POLICY:1: defaults/);
    expect(() => load({}, { RUNLEDGER_POLICY: "./runledger.yaml" })).toThrow("use RUNLEDGER_CONFIG");
  });

  test("does not go on without a file that it should have read", () => {
    const denied = () => {
      throw Object.assign(new Error("permission denied"), { code: "EACCES" });
    };
    expect(() => load({}, { RUNLEDGER_CONFIG: "gone.yaml" })).toThrow(
      /gone.yaml: there is no such.*RUNLEDGER_CONFIG/,
    );
    expect(() => loadPolicy({ env: {}, read: denied })).toThrow("runledger.yaml: it cannot be read");
    expect(() => load({ "runledger.yaml": "", "runledger.yml": capped(1) })).toThrow("Keep one of the two");
  });

  test("applies the environment, and refuses a bad value there", () => {
    const policy = load({}, { RUNLEDGER_MODE: "Shadow", RUNLEDGER_REDIS_URL: "redis://cache" });
    expect([policy.forClass("a").mode, policy.pool.url]).toEqual(["shadow", "redis://cache"]);
    expect(() => load({}, { RUNLEDGER_MODE: "shadw" })).toThrow(/RUNLEDGER_MODE.*Did you mean shadow/);
    expect(() => load({}, { RUNLEDGER_REDIS_URL: "cache:6379" })).toThrow(/RUNLEDGER_REDIS_URL.*redis:\/\//);
  });
});
