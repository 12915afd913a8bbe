import { expect, onTestFinished, test } from "vitest";
import { freePort } from "../support/free-port.ts";
import { testProvider } from "../support/provider.ts";
import { startProcess } from "../support/run-node.ts";
import { startSpanSink } from "../support/span-sink.ts";
import { example } from "../support/watched-app.ts";
import { searchesAsTold, startGate } from "./start-gate.ts";

test("a FastAPI server gives each of 50 users at once a run of their own, and one's runaway affects nobody else", async () => {
  const [provider, sink] = [await testProvider(searchesAsTold(1000)), await startSpanSink()];
  onTestFinished(sink.close);
  const gate = await startGate(provider, { defaults: { ceilings: { usd: 0.1 } } }, { env: sink.env });
  const port = await freePort();
  const server = startProcess("uvicorn", ["app:app", "--port", String(port)], {
    cwd: example("fastapi"),
    env: {
      OPENAI_BASE_URL: `${gate.url}/openai/v1`,
      ANTHROPIC_BASE_URL: `${gate.url}/anthropic`,
      PYTHONDONTWRITEBYTECODE: "1",
    },
  });
  onTestFinished(() => server.stop("SIGKILL"));
  await server.waitFor(/Uvicorn running/);

  // Every seventh user's agent would never stop.
  const users = Array.from({ length: 50 }, (_, user) => ({
    tenant: `tenant ${user % 5}`,
    question: `User ${user} wants ${user % 7 === 0 ? "everything" : "2 turns"}.`,
    path: `${user % 2 ? "openai" : "anthropic"}?stream=${user % 4 < 2}`,
  }));
  const answers = await Promise.all(
    users.map(async ({ tenant, question, path }) => {
      const reply = await fetch(`http://127.0.0.1:${port}/${path}&question=${encodeURIComponent(question)}`, {
        headers: { "x-tenant": tenant },
      });
      return reply.text();
    }),
  );
  expect(answers, server.output.stderr.slice(-2000)).toEqual(Array(50).fill('"My answer."'));
  await gate.stop();

  const billOf = (some) => provider.bill(({ prompt }) => some.some(({ question }) => question === prompt));
  for (const user of users) {
    const { usd, requests } = billOf([user]);
    expect(usd).toBeLessThanOrEqual(0.1);
    if (user.question.includes("2 turns")) expect(requests).toBe(3);
    else expect(usd).toBeGreaterThan(0.06);
  }
  const runs = sink.spans
    .map(({ attributes }) => attributes)
    .filter((each) => each["runledger.type"] === "run");
  expect(runs.filter((run) => run["runledger.run.status"] === "ok")).toHaveLength(42);
  expect(runs.filter((run) => run["runledger.run.status"] === "degraded")).toHaveLength(8);
  for (const name of new Set(users.map(({ tenant }) => tenant))) {
    const booked = runs
      .filter((run) => run["runledger.tenant"] === name)
      .reduce((sum, run) => sum + run["runledger.run.cost_usd"], 0);
    expect(booked).toBeCloseTo(billOf(users.filter(({ tenant }) => tenant === name)).usd, 8);
  }
});
