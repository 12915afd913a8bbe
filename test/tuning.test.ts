import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { cli, runNode } from "./support/run-node.ts";
import { agentRun, seeded, toJson } from "./support/spans.ts";
import { tempFolder } from "./support/temp-folder.ts";

/** A trace file of successful runs, whose lengths cycle from `steps` up. */
function traces(seed, { count = 40, steps = 3, version = "1.0", taskClass = "research" } = {}) {
  const random = seeded(seed);
  const spans = Array.from({ length: count }, (_, n) => {
    const { spans } = agentRun(random, {
      steps: steps + 2 * (n % 10),
      taskClass,
      start: Date.UTC(2026, 0, 1),
    });
    spans.at(-1).attributes["runledger.run.success"] = 1;
    return spans;
  });
  return `${toJson(spans.flat().map((span) => ({ ...span, resource: { "service.version": version } })))}\n`;
}

function inFolder(files) {
  const cwd = tempFolder(files);
  return { cwd, runledger: (line) => runNode([cli, ...line.split(" ")], { cwd }) };
}

it("suggests a policy on top of the user's, and replay agrees with its curve", async () => {
  const { cwd, runledger } = inFolder({
    "a.jsonl": traces(1),
    "runledger.yaml": "# Mine\ndefaults: { loops: stop }\n",
  });
  const { classes } = JSON.parse(
    (await runledger("suggest a.jsonl --keep 80 --json -o runledger.yaml")).stdout,
  );
  expect(readFileSync(join(cwd, "runledger.yaml"), "utf8")).toMatch(/# Mine.*loops: stop.*<- chosen/s);

  const replay = await runledger("replay a.jsonl --json --keep 80%");
  const { total, runs } = JSON.parse(replay.stdout);
  expect(replay.code).toBe(0);
  expect(classes[0].curve.find((point) => point.usd === classes[0].ceilings.usd)).toMatchObject(total);
  expect(runs).toHaveLength(total.cut + total.degraded);
  expect(runs.length).toBeGreaterThan(0);
});

it("suggests on top of a policy that is given as text", async () => {
  const cwd = tempFolder({ "a.jsonl": traces(1), "old.yaml": "defaults: {}" });
  const env = { RUNLEDGER_POLICY: "defaults: { loops: stop }" };
  const suggest = (out) => runNode([cli, "suggest", "a.jsonl", "-o", out], { cwd, env });

  expect((await suggest("next.yaml")).code).toBe(0);
  expect(readFileSync(join(cwd, "next.yaml"), "utf8")).toMatch(/loops: stop.*<- chosen/s);
  expect((await suggest("old.yaml")).stderr).toContain("old.yaml would be lost");
});

it("fails a build on a policy that cuts too much, and keeps names as text", async () => {
  const { runledger } = inFolder({
    "a.jsonl": traces(1, { taskClass: "\u001b[2Jred" }),
    "tight.yaml": "defaults: { ceilings: { toolCalls: 5 } }",
  });
  const { code, stdout, stderr } = await runledger("replay a.jsonl --policy tight.yaml --keep 95%");
  expect(code).toBe(1);
  expect(stdout).toMatch(/cut 20 and.*cannot know what an agent does after a rung/s);
  expect(stdout).not.toContain("\u001b");
  expect(stderr).toContain("keeps 50% of the successful runs");
});

it("compares files and service versions", async () => {
  const { runledger } = inFolder({
    "runs/a.jsonl": traces(1),
    "runs/dear.jsonl": traces(2, { steps: 21, version: "2.0" }),
    "same.jsonl": traces(3),
  });
  const [same, dearer, versions] = await Promise.all(
    ["runs/a.jsonl same.jsonl", "runs/a.jsonl runs/dear.jsonl", "2.0 1.0 runs --json"].map((line) =>
      runledger(`compare ${line}`),
    ),
  );
  expect(same).toMatchObject({ code: 0, stdout: expect.stringContaining("No clear change") });
  expect(dearer).toMatchObject({ code: 1, stdout: expect.stringContaining("Regression: B is dearer") });
  expect(JSON.parse(versions.stdout).overall).toMatchObject({
    verdict: "improvement",
    runs: { a: 40, b: 40 },
  });
});

it("fails a build on too few runs to compare", async () => {
  const { runledger } = inFolder({ "a.jsonl": traces(1), "b.jsonl": traces(2, { count: 4, steps: 41 }) });
  const stdout = expect.stringContaining("No verdict: too few runs.");
  expect(await runledger("compare a.jsonl b.jsonl")).toMatchObject({ code: 1, stdout });
});

it.each([
  ["compare 1.0 9.9 a.jsonl", /No runs have the service version 9.9.*1\.0/],
  ["compare a.jsonl missing.jsonl", /missing\.jsonl/],
  ["replay a.jsonl", /no policy to replay/],
  ["suggest a.jsonl --class other", /None of the 3 runs in a.jsonl passes the filters/],
  ["suggest a.jsonl --out a.jsonl", /a.jsonl would be lost/],
  ["suggest a.jsonl --keep 120%", /more than 100%/],
])("refuses %s", async (line, message) => {
  const { code, stderr } = await inFolder({ "a.jsonl": traces(1, { count: 3 }) }).runledger(line);
  expect({ code, stderr }).toEqual({ code: 2, stderr: expect.stringMatching(message) });
});

it("takes the example from observing to enforcing, where the bill is what replay said", {
  timeout: 180_000,
}, async () => {
  const { code, stdout, stderr } = await runNode(["examples/tuning/main.mjs"]);
  expect(code, stderr).toBe(0);
  const [observed, shadowed, enforced] = [...stdout.matchAll(/bill: \$([\d.]+)/g)].map((match) =>
    Number(match[1]),
  );
  const saved = Number(/would have saved \$([\d.]+)/.exec(stdout)[1]);
  expect(shadowed).toBe(observed);
  expect(saved).toBeGreaterThan(observed / 2);
  expect(Math.abs(observed - saved - enforced)).toBeLessThan(0.03);
  expect(stdout).toMatch(/would have cut 4 .*Solved 56 of 60 tickets. Runs that the budget changed: 4/s);
});
