import { readdirSync, readFileSync } from "node:fs";
import { beforeAll, describe, expect, test } from "vitest";
import { allInput, allOutput, definePolicy, toUsd } from "../packages/core/index.ts";
import { readTraceFiles } from "../packages/processor/assemble/index.ts";
import { processor } from "./support/assembly.ts";
import { corpusRows, inCorpus } from "./support/corpus.ts";
import { startProcessor } from "./support/processor.ts";
import { hexId, inBatches, seeded, shuffled } from "./support/spans.ts";
import { agent, chat, T0, tool } from "./support/trace.ts";

const sum = (items, of) => items.reduce((total, item) => total + of(item), 0);

describe("other instrumentations' traces", () => {
  const files = readdirSync(inCorpus("traces"), { recursive: true }).filter((name) => /\.jsonl?$/.test(name));
  const documentsOf = (name) => {
    const text = readFileSync(inCorpus(`traces/${name}`), "utf8");
    return name.endsWith("l") ? text.trim().split("\n") : [text];
  };

  /**
   * The totals, worked out another way than the processor's: the spans nearest to the provider are picked by
   * their names, and their attributes by how the keys end.
   */
  function totalsOf(name) {
    const spans = [];
    const collect = (_key, value) => {
      if (value?.spanId && value.name) spans.push([value.name, value.attributes ?? []]);
      if (value?.operationName) spans.push([value.operationName, value.tags]);
      return value;
    };
    for (const document of documentsOf(name)) JSON.parse(document, collect);
    const innermost = [
      /^openai\.(chat|response)$/,
      /^(chat |call_llm |Chat(OpenAI|Completion)$|LiteLLMModel\.generate$|BedrockRuntime\.Invoke|ai\.\w+\.do)/,
    ];
    const calls = innermost
      .map((names) => spans.filter(([span]) => names.test(span)))
      .find((found) => found.length);
    const total = (keys) =>
      sum(calls ?? [], ([, attributes]) => {
        const value = attributes.find(({ key }) => keys.test(key))?.value ?? 0;
        return Number(typeof value === "object" ? Object.values(value)[0] : value);
      });
    return {
      input: total(/usage\.(input_tokens|prompt_tokens|tokens)$|token_count\.prompt$/),
      output: total(/usage\.(output|completion)_tokens$|token_count\.completion$/),
      cacheRead: total(/cache_read|cachedInputTokens/),
      reasoning: total(/reasoning(_tokens|Tokens)?$/),
      calls: calls?.length ?? 0,
    };
  }

  const totalsOfRuns = (runs) => ({
    input: sum(runs, (run) => allInput(run.tokens)),
    output: sum(runs, (run) => allOutput(run.tokens)),
    cacheRead: sum(runs, (run) => run.tokens.cacheRead),
    reasoning: sum(runs, (run) => run.tokens.reasoning),
    calls: sum(runs, (run) => run.modelCalls),
  });

  test.each(files)("%s gives its token totals from the file", async (name) => {
    const runs = [];
    for await (const run of readTraceFiles([inCorpus(`traces/${name}`)], { policy: definePolicy({}) }))
      runs.push(run);
    expect(totalsOfRuns(runs)).toEqual(totalsOf(name));
  });

  test.each(files.filter((name) => documentsOf(name)[0].includes('"resourceSpans"')))(
    "%s gives them when it is sent twice to the processor",
    async (name) => {
      const server = await startProcessor();
      for (const document of [...documentsOf(name), ...documentsOf(name)]) {
        expect((await server.post(document, { "content-type": "application/json" })).status).toBe(200);
      }
      await server.settled();
      expect(totalsOfRuns((await server.report()).runs)).toEqual(totalsOf(name));
    },
  );
});

describe("recorded runs sent as GenAI spans", () => {
  const random = seeded(1);
  const recorded = corpusRows("runs.jsonl.gz").map((row) => ({ ...row, traceId: hexId(random, 32) }));

  function spansOf({ traceId, taskClass, steps }) {
    const root = {
      traceId,
      spanId: hexId(random, 16),
      name: "run",
      start: T0,
      end: T0 + steps.length * 1000,
    };
    const attributesOf = (step) =>
      step.type === "tool"
        ? tool(step.name, step.argsHash, step.resultHash)
        : chat(step.inputTokens, step.outputTokens, {
            "gen_ai.request.model": step.model,
            "gen_ai.usage.cache_read.input_tokens": step.cachedInputTokens,
          });
    const stepSpans = steps.map((step, i) => ({
      ...{ traceId, spanId: hexId(random, 16), parentSpanId: root.spanId, name: step.type },
      ...{
        start: T0 + i * 1000,
        end: T0 + i * 1000 + 900,
        failed: step.error,
        attributes: attributesOf(step),
      },
    }));
    return [...stepSpans, { ...root, attributes: agent(taskClass) }];
  }

  let spans;
  beforeAll(() => {
    spans = shuffled(recorded.flatMap(spansOf), random);
  });

  function assembled() {
    const p = processor();
    for (const batch of inBatches(spans, 5000)) p.send(batch);
    p.assembler.flush(p.now, { all: true });
    const byTrace = new Map(p.stored().map((run) => [run.traceId, run]));
    expect(p.stored()).toHaveLength(recorded.length);
    return recorded.map((source) => ({ source, run: byTrace.get(source.traceId) }));
  }

  test("each SWE-bench Verified step with a recorded cost costs that, to 0.1%", () => {
    const priced = assembled().filter(({ source }) => source.taskClass.startsWith("swebench-verified"));
    expect(priced.length).toBeGreaterThan(100);
    for (const { source, run } of priced) {
      expect(run.steps).toHaveLength(source.steps.length);
      source.steps.forEach(({ costUsd }, i) => {
        if (costUsd) expect(Math.abs(toUsd(run.steps[i].cost) / costUsd - 1)).toBeLessThan(0.001);
      });
    }
  });

  test("the loop detectors flag at least 40% of failed runs and at most 1% of successful ones", () => {
    const loops = ["retry_storm", "repeated_call", "cycle", "reflection_loop"];
    const all = assembled();
    const flagged = (runs, success) => {
      const among = runs.filter(({ source }) => source.success === success);
      return [
        among.filter(({ run }) => run.pathologies.some(({ kind }) => loops.includes(kind))).length,
        among.length,
      ];
    };
    const rows = [...new Set(all.map(({ run }) => run.taskClass)), "all"].map((taskClass) => {
      const runs = all.filter(({ run }) => taskClass === "all" || run.taskClass === taskClass);
      return {
        taskClass,
        failed: flagged(runs, false).join(" of "),
        successful: flagged(runs, true).join(" of "),
      };
    });
    console.table(rows);
    const share = ([some, of]) => some / of;
    expect(share(flagged(all, false))).toBeGreaterThanOrEqual(0.4);
    expect(share(flagged(all, true))).toBeLessThanOrEqual(0.01);
  });
});
