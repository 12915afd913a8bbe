import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";
import { definePolicy } from "../../packages/core/index.ts";
import { gatedFetch } from "../../packages/instrumentation/adapters/fetch/fetch.ts";
import { withRun } from "../../packages/instrumentation/api/with-run.ts";
import { Runledger } from "../../packages/instrumentation/register.ts";
import { Warnings } from "../../packages/instrumentation/run/warnings.ts";
import { detect } from "../../packages/processor/assemble/detect.ts";
import { runsOfTrace } from "../../packages/processor/assemble/runs-of-trace.ts";
import { readBatch } from "../../packages/processor/read/index.ts";
import { testProvider } from "../support/provider.ts";
import { toProtobuf } from "../support/spans.ts";
import { T0 } from "../support/trace.ts";

/** The run that the processor makes of these spans. */
export function processed(spans) {
  const policy = definePolicy({});
  const [assembled] = runsOfTrace(readBatch(toProtobuf(spans), "protobuf").spans, policy).runs;
  detect(assembled, policy, undefined);
  return assembled.run;
}

export const kindsOf = (run) => run.pathologies.map(({ kind }) => kind);

/** Real SDKs under a runtime of the test's own. Its clock moves by a millisecond a look, or when told to `wait`. */
export async function watchedAgent(defaults, script) {
  const provider = await testProvider(script);
  let now = T0;
  let billedBefore = 0;
  const clock = { now: () => ++now, at: () => () => {} };
  const warnings = new Warnings((line) => {
    throw new Error(line);
  });
  // Each runtime listens for the exit of the process.
  process.setMaxListeners(0);
  const runledger = new Runledger({ env: {}, clock, warnings });
  runledger.runtime.usePolicy({ defaults });
  const spans = keepSpans(runledger.runtime.telemetry);
  const options = { apiKey: "scripted", fetch: gatedFetch(runledger.gate, fetch), timeout: 60_000 };
  return {
    provider,
    spans,
    openai: new OpenAI({ ...options, baseURL: `${provider.url}/v1` }),
    anthropic: new Anthropic({ ...options, baseURL: provider.url }),
    /** Empties the provider's cache, and keeps its bill. */
    forgetCache() {
      billedBefore += provider.bill().usd;
      provider.reset();
    },
    billed: () => billedBefore + provider.bill().usd,
    wait(ms) {
      now += ms;
    },
    run: (work) => withRun(runledger, {}, work),
  };
}

function keepSpans(telemetry) {
  const spans = [];
  telemetry.recordNothing();
  const startSpan = telemetry.startSpan.bind(telemetry);
  let root: string;
  telemetry.startSpan = (name, start, around) => {
    const span = startSpan(name, start, around);
    const { traceId, spanId } = span.spanContext();
    const attributes = { ...start.attributes };
    const parentSpanId = root;
    root ??= spanId;
    span.setAttributes = (more) => Object.assign(attributes, more) && span;
    span.end = (end) =>
      spans.push({ traceId, spanId, parentSpanId, name, start: start.startTime, end, attributes });
    return span;
  };
  return spans;
}

export const asText = (result) => (typeof result === "string" ? result : JSON.stringify(result));

/** An agent whose model asks for these calls in turn, and then answers. */
export async function toolAgent(defaults, calls) {
  const agent = await watchedAgent(defaults, ({ turn, toolsOff }) =>
    calls[turn] && !toolsOff
      ? { toolCalls: [{ name: calls[turn].name, arguments: calls[turn].args }] }
      : "Finished.",
  );
  const tools = [...new Set(calls.map(({ name }) => name))].map((name) => ({
    name,
    input_schema: { type: "object" },
  }));
  async function work() {
    const messages = [{ role: "user", content: "Do the job." }];
    for (let turn = 0; ; turn++) {
      const { content } = await agent.anthropic.messages.create({
        model: "claude-haiku-4-5",
        max_tokens: 8192,
        messages,
        tools,
      });
      const use = content.find(({ type }) => type === "tool_use");
      if (!use) return content[0].text;
      const { result, ms, failed } = calls[turn];
      agent.wait(ms);
      const answer = { type: "tool_result", tool_use_id: use.id, content: asText(result), is_error: failed };
      messages.push({ role: "assistant", content }, { role: "user", content: [answer] });
    }
  }
  return { ...agent, work };
}
