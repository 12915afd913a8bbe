import { readdirSync, readFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { decodeSpans } from "../../../test/support/otlp-backend.ts";
import { ExportRequest } from "../../../test/support/otlp-schema.ts";
import { noTokens } from "../../core/index.ts";
import { summaryBatches } from "./summary-spans.ts";

const run = {
  traceId: "0af7651916cd43dd8448eb211c80319c",
  spanId: "b7ad6b7169203331",
  service: "agent",
  ...{ taskClass: "", tenant: "", user: "", entryPoint: "", status: "ok", exceeded: "" },
  startedAt: 1_700_000_000_000,
  durationMs: 2000,
  cost: 2_000_000_000,
  ceilings: {},
  tokens: noTokens(),
  pathologies: [{ kind: "cycle" }, { kind: "retry_storm" }, { kind: "cycle" }],
};
const summarise = (runs) => [...summaryBatches(runs)].flatMap(decodeSpans);

test("any text and any count survive", () => {
  const text = fc.oneof(
    fc.string({ unit: "grapheme", minLength: 1, maxLength: 300, size: "max" }),
    fc.constant("語".repeat(24)),
  );
  fc.assert(
    fc.property(text, fc.maxSafeNat(), (tenant, input) => {
      const [span] = summarise([{ ...run, tenant, tokens: { ...run.tokens, input } }]);
      expect(span).toMatchObject({ traceId: run.traceId, parentSpanId: run.spanId });
      expect(span.spanId).not.toBe(run.spanId);
      expect(span.attributes).toMatchObject({
        "runledger.tenant": tenant,
        "runledger.run.tokens.input": input,
        "runledger.run.cost_usd": 2,
        "runledger.run.pathologies": ["cycle", "retry_storm"],
      });
    }),
    { seed: 1 },
  );
});

test("many runs come in several requests, each under its own service", () => {
  const runs = Array.from({ length: 1500 }, (_, index) => ({
    ...run,
    service: `s${index % 2}`,
    user: `s${index % 2}`,
  }));
  expect([...summaryBatches(runs)]).toHaveLength(2);
  expect(
    summarise(runs).filter((span) => span.resource["service.name"] === span.attributes["runledger.user"]),
  ).toHaveLength(1500);
});

test("an unknown cost is left out", () => {
  expect(summarise([{ ...run, cost: 0, costUnknown: true }])[0].attributes).not.toHaveProperty([
    "runledger.run.cost_usd",
  ]);
  expect(summarise([{ ...run, cost: 0 }])[0].attributes).toHaveProperty(["runledger.run.cost_usd"], 0);
});

/** Tempo keeps integers and floats in separate columns, and searches only the one of the literal's type. */
function matches(query, cost) {
  const [batch] = summaryBatches([{ ...run, taskClass: "research", cost }]);
  const [span] = ExportRequest.toObject(ExportRequest.decode(batch), { longs: Number }).resourceSpans[0]
    .scopeSpans[0].spans;
  return query.split(" && ").every((condition) => {
    const [, name, operator, literal] = /^span\.(\S+) ([=>]) (.+)$/.exec(condition);
    const column = literal.startsWith('"')
      ? "stringValue"
      : literal.includes(".")
        ? "doubleValue"
        : "intValue";
    const value = span.attributes.find(({ key }) => key === name)?.value[column];
    return operator === "=" ? value === JSON.parse(literal) : value > JSON.parse(literal);
  });
}

test("the manual's TraceQL finds a dear run, also when its cost is a whole number, and no cheap one", () => {
  const docs = new URL("../../../docs/", import.meta.url);
  const manual = readdirSync(docs)
    .filter((name) => name.endsWith(".md"))
    .map((name) => readFileSync(new URL(name, docs), "utf8"))
    .join();
  const queries = [...manual.matchAll(/\{ (span\..*cost_usd.*?) \}/g)].map(([, query]) => query);
  expect(queries).not.toHaveLength(0);
  for (const query of queries) {
    expect(
      [2e9, 2.5e9, 0.5e9].map((cost) => matches(query, cost)),
      query,
    ).toEqual([true, true, false]);
  }
});
