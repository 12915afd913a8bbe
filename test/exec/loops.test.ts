import { expect, test } from "vitest";
import { testProvider } from "../support/provider.ts";
import { tempFolder } from "../support/temp-folder.ts";
import { node, runExec, sdkClient } from "./run-exec.ts";

/** What a Node child prints under `loops: stop`: the name of the ceiling that stopped it, or "finished". */
async function endOf(script, work) {
  const provider = await testProvider(script);
  const policy = `${tempFolder({ "policy.yaml": "defaults: { loops: stop }" })}/policy.yaml`;
  const source = `${sdkClient()}
    import { meteredTool } from "runledger";
    try { ${work}; console.log("finished"); } catch (error) { console.log(error.exceeded ?? error); }`;
  return (await runExec(["--config", policy], node(source), { env: provider.env })).stdout.trim();
}

const twenty = (step) => `for (let n = 0; n < 20; n++) await ${step}`;
const tool = (result) => twenty(`meteredTool("ssh", (n) => ${result})(n)`);
const streamed = "for await (const chunk of await ask({ stream: true, max_tokens: 30000 }));";
const lines = (line) => ({ text: Array.from({ length: 2000 }, (_, n) => line(n)).join("\n"), chunks: 500 });

test.each([
  ["the same reply", () => "I give up.", twenty("ask()"), "loops.repeated_reply"],
  ["new replies", ({ index }) => `Idea ${index}.`, twenty("ask()"), "finished"],
  ["one error in plain text", undefined, tool('"Permission denied"'), "loops.retry_storm"],
  ["one acknowledgement", undefined, tool('"Sent"'), "finished"],
  ["a stream that repeats", () => lines(() => "Let me see."), streamed, "loops.runaway_reply"],
  ["a stream that goes on", () => lines((n) => `Let me see ${n}.`), streamed, "finished"],
])("exec judges %s by what its child reports of the text", async (_, script, work, end) => {
  expect(await endOf(script, work)).toBe(end);
});
