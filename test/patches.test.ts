// The private names in docs/patches.md that no test of a feature relies on.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { repositoryRoot } from "./support/run-node.ts";
import { asModule, runApp } from "./support/watched-app.ts";

const ASK = `import OpenAI from "openai";
  const ask = () => new OpenAI().chat.completions.create({ model: "gpt-4o", messages: [{ role: "user", content: "Hi" }] });`;

test("every test that the list of patches names exists", () => {
  const list = readFileSync(join(repositoryRoot, "docs/patches.md"), "utf8");
  const named = [...list.matchAll(/`([\w./-]+\.test\.ts)`/g)].map(([, file]) => file);
  const exists = (file) =>
    ["test", "packages/instrumentation"].some((folder) => existsSync(join(repositoryRoot, folder, file)));
  expect(named.length).toBeGreaterThan(20);
  expect(named.filter((file) => !exists(file))).toEqual([]);
});

test("a request takes the route that an OpenTelemetry instrumentation has noted", async () => {
  const { runs, stderr } = await runApp(
    asModule(`${ASK}
      import { createServer } from "node:http";
      import { context } from "@opentelemetry/api";
      import { RPCType, setRPCMetadata } from "@opentelemetry/core";
      const routed = () => setRPCMetadata(context.active(), { type: RPCType.HTTP, route: "/users/{name}" });
      const server = createServer((_, response) => context.with(routed(), ask).then(() => response.end()));
      server.listen(0, "127.0.0.1", async () => {
        await fetch("http://127.0.0.1:" + server.address().port + "/users/ada");
        server.close().closeAllConnections();
      });`),
  );
  expect(runs, stderr).toMatchObject([{ task_class: "/users/{name}" }]);
});

test("a Node stream that a run returns does its work in that run", async () => {
  const { runs, stderr } = await runApp(
    asModule(`${ASK}
      import { Readable } from "node:stream";
      import { withRun } from "runledger";
      const { value } = await withRun({}, () => Readable.from((async function* () { yield await ask(); yield await ask(); })()));
      await value.toArray();`),
  );
  expect(runs, stderr).toMatchObject([{ "run.boundary": "withRun", "run.model_calls": 2 }]);
});

test("a Bedrock client that sends with fetch is charged once", async () => {
  const { models, stderr, provider } = await runApp(
    asModule(`import { BedrockRuntime } from "@aws-sdk/client-bedrock-runtime";
      import { FetchHttpHandler } from "@smithy/fetch-http-handler";
      const client = new BedrockRuntime({ endpoint: process.env.ANTHROPIC_BASE_URL, requestHandler: new FetchHttpHandler() });
      await client.converse({ modelId: "global.anthropic.claude-sonnet-4-5-20250929-v1:0", messages: [{ role: "user", content: [{ text: "Hi" }] }] });`),
  );
  expect(models, stderr).toHaveLength(1);
  expect(models[0]["cost.usd"]).toBeCloseTo(provider.bill().usd, 9);
});
