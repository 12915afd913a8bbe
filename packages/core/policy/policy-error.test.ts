import fc from "fast-check";
import { expect, test } from "vitest";
import { PolicyError, parsePolicy } from "./index.ts";

function errorOf(text) {
  try {
    parsePolicy(text, "p.yaml");
  } catch (error) {
    if (error instanceof PolicyError) return error;
    throw error;
  }
}

test.each([
  ["defaults:\n  celings: { usd: 2 }", "p.yaml:2: defaults.celings: unknown key. Did you mean ceilings?"],
  [
    "defaults:\n  Ceilings:\n    timeout: 5m",
    "p.yaml:3: defaults.ceilings.timeout: unknown key. Did you mean wallClock?",
  ],
  ["defaults:\n  ceilings: { max_tokens: 5 }", "Did you mean tokens?"],
  [
    "defaults:\n  ceilings:\n    tokens: { outptu: 5 }",
    "defaults.ceilings.tokens.outptu: unknown key. Did you mean output?",
  ],
  [
    "ceilings: { usd: 2 }",
    "p.yaml:1: ceilings: this key is at the wrong level. Did you mean defaults.ceilings?",
  ],
  [
    "classes:\n  a:\n    usd: 2",
    "p.yaml:3: classes.a.usd: this key is at the wrong level. Did you mean ceilings.usd?",
  ],
  ["defaults:\n  acceptBaggage: true", "It belongs at the top of the policy"],
  ["defaults:\n  limits: []", "It belongs at the top of the policy"],
  ["classes:\n  a: { match: { tenant: { header: x } } }", "defaults.tenant"],
  ["classes:\n  ceilings: { usd: 1 }", "classes.ceilings.usd: this key is at the wrong level"],
  [
    "defaults:\n  tools:\n    ceilings: { usd: 2 }",
    "p.yaml:3: defaults.tools.ceilings: this key is at the wrong level",
  ],
  ["classes:\n  defaults: { ceilings: { usd: 2 } }", "Move it out of classes"],
  ["defaults:\n  __proto__: { usd: 1 }", "defaults.__proto__: unknown key"],
  ["defaults:\n  ceilings:\n    usd:\n    retries: 1", "p.yaml:3: defaults.ceilings.usd: left empty"],
  ["defaults:\n  ceilings: { usd: null }", "left empty"],
  ["defaults:\n  ceilings:", "p.yaml:2: defaults.ceilings: left empty"],
  ["defaults:\n  ceilings: 2", "expected keys (usd, tokens"],
  ["defaults:\n  ceilings: { usd: [2] }", "expected a single value, but found a list"],
  ["defaults:\n  ceilings: { usd: 1,50 }", "a comma inside { }"],
  ["defaults:\n  ceilings: { usd:2 }", "usd: 2"],
  ["defaults:\n  ceilings: { wallClock: 300 }", "300 has no unit"],
  [
    "defaults:\n  ceilings:\n    usd: 1\n    usd: 9",
    "p.yaml:4: defaults.ceilings.usd: already set on line 3",
  ],
  ["defaults:\n  ceilings: { toolCalls: 1, tool_calls: 9 }", "another spelling"],
  ["defaults: { preset: verfy }", "Did you mean verify?"],
  ["defaults: { reserve: { verfication: 5% } }", "Did you mean verification?"],
  ["defaults: { reserve: 100% }", "leaves nothing"],
  ["defaults: { partitions: { retreival: 5% } }", "Did you mean retrieval?"],
  [
    "defaults: { kinds: { planning: { nodes: a }, synthesis: { nodes: a } } }",
    "a already has the kind planning",
  ],
  ["defaults: { tenant: { param: org } }", "no route under match has the parameter :org"],
  ["classes: { a: { match: {} } }", "this rule is empty"],
  ["classes: { a: { match: { route: POST /a } } }", "a path that starts with /"],
  [
    "classes:\n  a:\n    match:\n      - route: /a\n      - rout: /b",
    "p.yaml:5: classes.a.match[1].rout: unknown key",
  ],
  ["models: { a: { input: 1 } }", "models.a: output must be priced too"],
  ["models: { a: { as: b, input: 1, output: 1 } }", "Keep either"],
  ["limits: [{ per: tenant, usd: 1 }]", "limits[0].window: this key is missing"],
  ["limits: [{ usd: 1, window: 1d }]", "limits[0].per: this key is missing"],
  ["limits: [{ per: user, usd: 1, window: 1M }]", "could be minutes or months. Write 1m or 30d"],
  ["retention: 6M", "Write 6m or 180d"],
  ["propagateTo: [https://workers]", "a host with no scheme"],
  ["defaults:\n\tceilings: {}", "p.yaml:2: this line is indented with a tab"],
  ["```yaml\nmode: shadow\n```", "p.yaml:1: this is a Markdown fence"],
  ["defaults:\n  ceilings:\n    usd = 2\n    retries: 1", "p.yaml:3: this is not `key: value`"],
  ["defaults: { partitions: { Routing: 5%, routing: 9% } }", "set twice"],
  ["mode: shadow\n---\nmode: enforce", "one YAML document"],
  ["propagateTo: [*.internal]", "put it in quotes"],
  ["d\0e\0f\0", "Save it as UTF-8"],
  ['"\\e[2J": 1', "\\u{1b}[2J: unknown key"],
])("%j", (text, message) => {
  expect(errorOf(text)?.message).toContain(message);
});

test("every mistake is listed, in the order of the file", () => {
  const { mistakes } = errorOf("limits: 3\ndefaults:\n  lops: stop\n  ceilings: { usd: two, wallClock: 5 }");
  expect(mistakes.map(({ line, key }) => `${line} ${key}`)).toEqual([
    "1 limits",
    "3 defaults.lops",
    "4 defaults.ceilings.usd",
    "4 defaults.ceilings.wallClock",
  ]);
});

test("input past the limits is refused", () => {
  const laughs = Array.from({ length: 30 }, (_, i) => `a${i + 1}: &a${i + 1} [*a${i}, *a${i}]`).join("\n");
  expect(errorOf(`a0: &a0 x\n${laughs}`).message).toContain("expands to more than");
  expect(errorOf("a: &a [*a]").message).toContain("no anchor");
  expect(errorOf("[".repeat(20_000)).message).toContain("nests deeper");
  expect(errorOf(`${"- ".repeat(20_000)}x`).message).toContain("nests deeper");
  expect(errorOf(`${"{a: ".repeat(20_000)}x${"}".repeat(20_000)}`).message).toContain("nests deeper");
  expect(errorOf(`a:\n${"- ".repeat(20_000)}x\nb: c`).message).toContain("nests deeper");
  const keys = Array.from({ length: 2000 }, (_, i) => `k${i}: 1`);
  expect(errorOf(`a: &a {${keys}}\nb: [${"{<<: *a},".repeat(2000)}]`).message).toContain(
    "expands to more than",
  );
  expect(errorOf(keys.join("\n")).message).toContain("50 or more mistakes");
  expect(errorOf(`a: 1\nb: [${",".repeat(490_000)}]`).message).toMatch(/:2: not valid YAML: Unexpected ,/);
  expect(errorOf("#".repeat(2e6)).message).toContain("the limit is");
});

test("no slip in a key leaves a run uncapped, and no edit breaks the reader", () => {
  const text = "defaults:\n  ceilings: { usd: 2 }\n";
  const keyPositions = [...text.matchAll(/[a-z]/g)].map(({ index }) => index);
  const edit = (at, removed, added) => text.slice(0, at) + added + text.slice(at + removed);
  const outcome = (edited) => errorOf(edited) ?? parsePolicy(edited, "p.yaml").forClass("a").ceilings.usd;
  fc.assert(
    fc.property(
      fc.constantFrom(...keyPositions),
      fc.nat(1),
      fc.stringMatching(/^[a-zA-Z_ -]?$/),
      (at, removed, added) => {
        const result = outcome(edit(at, removed, added));
        return result instanceof PolicyError || result === 2e9;
      },
    ),
    { seed: 1, numRuns: 1000 },
  );
  const syntax = fc.string({ unit: fc.constantFrom(..."{}[]:,-?&*!|>'\"#%<a1 \n\t"), maxLength: 8 });
  fc.assert(
    fc.property(
      fc.nat(text.length),
      fc.nat(8),
      syntax,
      (...change) => outcome(edit(...change)) !== undefined,
    ),
    { seed: 1, numRuns: 3000 },
  );
});
