import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, it } from "vitest";
import { testProvider } from "./support/provider.ts";
import { cli, repositoryRoot, runNode } from "./support/run-node.ts";
import { agentRun, seeded, toJson } from "./support/spans.ts";
import { tempFolder } from "./support/temp-folder.ts";

/** Runs eight tasks of 1 to 8 calls each. The prompt says how many tokens a reply is to have. */
const SUITE = `
import { register, withRun } from "${pathToFileURL(join(repositoryRoot, "dist/instrumentation/index.js"))}";
register();
const [url, tokens] = process.argv.slice(2);
const body = JSON.stringify({ model: "gpt-4o", max_tokens: 1300, messages: [{ role: "user", content: tokens }] });
for (let task = 1; task <= 8; task++)
  await withRun({ taskClass: "evals", taskId: "task-" + task }, async () => {
    for (let call = 0; call < task; call++)
      await (await fetch(url + "/v1/chat/completions", { method: "POST", body, headers: { authorization: "Bearer test", "content-type": "application/json" } })).json();
  });`;

const asLongAsAsked = ({ prompt }) => ({ outputTokens: Number(prompt) });

function inFolder(files = {}) {
  const cwd = tempFolder({ "suite.mjs": SUITE, ...files });
  const runledger = (line, env?) =>
    runNode([cli, ...line.split(" ").map((word) => (word === "node" ? process.execPath : word))], {
      cwd,
      env,
    });
  return { cwd, runledger };
}

it("records two test runs, in which compare pairs the tasks and finds a rise", async () => {
  const { url } = await testProvider(asLongAsAsked);
  const { runledger } = inFolder();
  const first = await runledger(`record --out a.otlp -- node suite.mjs ${url} 1000`, {
    OTEL_TRACES_SAMPLER: "always_off",
  });
  expect(first).toMatchObject({ code: 0, stderr: expect.stringContaining("wrote 44 spans to a.otlp") });
  await runledger(`record --out b.otlp -- node suite.mjs ${url} 1250`);
  expect(await runledger("compare a.otlp b.otlp")).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/8 paired tasks: \+2[45].*worse/),
  });
  expect((await runledger("compare a.otlp a.otlp")).code).toBe(0);
}, 120_000);

it("reports what shadow mode found, with the money spent past the ceiling", async () => {
  const provider = await testProvider(asLongAsAsked);
  const { runledger } = inFolder({
    "runledger.yaml": "defaults: { mode: shadow, loops: off, ceilings: { usd: 0.0603 } }",
  });
  await runledger(`record --out a.otlp -- node suite.mjs ${provider.url} 1000`);
  const [json, csv, text] = await Promise.all(
    ["a.otlp --json", "a.otlp --csv", "a.otlp"].map((line) => runledger(`report ${line}`)),
  );
  const { classes, runs } = JSON.parse(json.stdout);
  const [short, long] = ["task-2", "task-8"].map((id) => runs.find(({ taskId }) => taskId === id));
  expect(short.shadow).toBeUndefined();
  // Six of its eight calls fit, with room for the estimate of the sixth's input.
  expect(long.shadow).toEqual({
    outcome: "stopped",
    cause: "usd",
    atStakeUsd: expect.closeTo((2 * provider.bill().usd) / 36, 6),
  });
  const found = runs.flatMap(({ shadow }) => shadow ?? []);
  const { degraded, stopped, atStakeUsd } = classes[0].shadow;
  expect(degraded + stopped).toBe(found.length);
  expect(atStakeUsd).toBeCloseTo(
    found.reduce((sum, each) => sum + each.atStakeUsd, 0),
    9,
  );
  expect(csv.stdout).toContain(`,${degraded},${stopped},${atStakeUsd},stopped by usd: ${stopped}`);
  expect(text.stdout).toMatch(new RegExp(`In shadow mode:.*evals +stopped +usd +${stopped} `, "s"));
}, 120_000);

it("takes JSON from any sender, refuses what is not OTLP, and keeps the command's exit code", async () => {
  const { runledger } = inFolder({
    "batch.json": toJson(agentRun(seeded(1), { steps: 3 }).spans),
    "send.mjs": `import { readFileSync } from "node:fs";
      for (const body of ["{ oops", readFileSync("batch.json")])
        console.log((await fetch(process.env.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT, { method: "POST", body, headers: { "content-type": "application/json" } })).status);
      process.exitCode = 3;`,
  });
  expect(await runledger("record -o a.otlp -- node send.mjs")).toMatchObject({
    code: 3,
    stdout: "400\n200\n",
  });
  const [recorded, sent] = await Promise.all([
    runledger("report a.otlp --json"),
    runledger("report batch.json --json"),
  ]);
  expect(JSON.parse(recorded.stdout).runs).toHaveLength(1);
  expect(recorded.stdout).toBe(sent.stdout);
}, 120_000);

it.each([
  ["-o old.otlp -- node -e 0", 1, /no span arrived/],
  ["-o old.otlp -- no-such-program", 127, /cannot start/],
  ["-o . -- node -e 0", 2, /must name a file/],
  ["-o missing/a.otlp -- node -e 0", 2, /cannot write its file.*missing.a.otlp'/],
])(
  "leaves an earlier recording alone after record %s",
  async (line, code, message) => {
    const { cwd, runledger } = inFolder({ "old.otlp": "earlier" });
    expect(await runledger(`record ${line}`)).toMatchObject({ code, stderr: expect.stringMatching(message) });
    expect(readFileSync(join(cwd, "old.otlp"), "utf8")).toBe("earlier");
    expect(readdirSync(cwd).sort()).toEqual(["old.otlp", "suite.mjs"]);
  },
  60_000,
);
