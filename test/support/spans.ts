import { ExportRequest } from "./otlp-schema.ts";

export interface TestSpan {
  traceId: string;
  spanId: string;
  parentSpanId?: string;
  name: string;
  /** As OTLP numbers them: 1 internal, 2 server, 3 client. */
  kind?: number;
  flags?: number;
  /** Epoch milliseconds. */
  start: number;
  end: number;
  failed?: boolean;
  attributes?: Record<string, unknown>;
  events?: { name: string; at: number }[];
  /** By default the service `agent` and the scope `test`. */
  resource?: Record<string, unknown>;
  scope?: string;
}

export type Random = () => number;

/** Mulberry32: numbers from 0 up to 1. */
export function seeded(seed: number): Random {
  let state = seed;
  return () => {
    state = (state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(state ^ (state >>> 15), state | 1);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  };
}

/** A standard normal value, by Box and Muller. */
export const normal = (random: Random): number =>
  Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random());

export const hexId = (random: Random, digits: number): string =>
  Array.from({ length: digits / 8 }, () => (random() * 2 ** 32).toString(16).padStart(8, "0")).join("");

export function shuffled<T>(items: readonly T[], random: Random): T[] {
  const result = [...items];
  for (let i = result.length - 1; i > 0; i--) {
    const j = Math.floor(random() * (i + 1));
    [result[i], result[j]] = [result[j], result[i]];
  }
  return result;
}

export const inBatches = <T>(items: readonly T[], size: number): T[][] =>
  Array.from({ length: Math.ceil(items.length / size) }, (_, i) => items.slice(i * size, (i + 1) * size));

export interface RunOptions {
  /** Spans as we write them, or plain GenAI spans that have to be priced. */
  dialect?: "runledger" | "gen_ai";
  taskClass?: string;
  /** Model calls and tool calls take turns. The run's own span is one more, and comes last. */
  steps?: number;
  start?: number;
  /** Every tool call is the same, and fails. */
  looping?: boolean;
  /** The length of a prompt recorded on each model span. */
  promptBytes?: number;
}

/** One run on `gpt-4o`, at $2.50 and $10 a million tokens, with its cost in nanos. */
export function agentRun(random: Random, options: RunOptions = {}): { spans: TestSpan[]; cost: number } {
  const { dialect = "runledger", taskClass = "research", steps = 15, start = Date.now() } = options;
  const ours = dialect === "runledger";
  const traceId = hexId(random, 32);
  const runId = hexId(random, 16);
  const totals = { cost: 0, input: 0, output: 0 };

  const modelCall = () => {
    const input = 500 + Math.floor(random() * 1000);
    const output = 50 + Math.floor(random() * 200);
    const cost = input * 2500 + output * 10_000;
    totals.cost += cost;
    totals.input += input;
    totals.output += output;
    return {
      "gen_ai.operation.name": "chat",
      "gen_ai.provider.name": "openai",
      "gen_ai.request.model": "gpt-4o",
      "gen_ai.response.id": `chatcmpl-${hexId(random, 16)}`,
      "gen_ai.usage.input_tokens": input,
      "gen_ai.usage.output_tokens": output,
      ...(options.promptBytes && { "gen_ai.input.messages": "word ".repeat(options.promptBytes / 5) }),
      ...(ours && { "runledger.type": "model", "runledger.cost.usd": cost / 1e9 }),
    };
  };
  const toolCall = () => {
    const [args, result] = options.looping ? ["same", "error"] : [hexId(random, 16), hexId(random, 16)];
    return {
      "gen_ai.operation.name": "execute_tool",
      "gen_ai.tool.name": "search",
      ...(ours
        ? {
            "runledger.type": "tool",
            "runledger.fingerprint.args": args,
            "runledger.fingerprint.result": result,
          }
        : { "gen_ai.tool.call.arguments": `{"query":"${args}"}`, "gen_ai.tool.call.result": result }),
    };
  };

  const spans: TestSpan[] = Array.from({ length: steps }, (_, i) => ({
    traceId,
    spanId: hexId(random, 16),
    parentSpanId: runId,
    name: i % 2 ? "execute_tool search" : "chat gpt-4o",
    start: start + i * 100,
    end: start + i * 100 + 90,
    failed: i % 2 === 1 && options.looping,
    attributes: {
      ...(i % 2 ? toolCall() : modelCall()),
      ...(ours && { "runledger.run.id": runId, "runledger.task_class": taskClass }),
    },
  }));
  const report = {
    "runledger.type": "run",
    "runledger.run.id": runId,
    "runledger.run.status": "ok",
    "runledger.run.cost_usd": totals.cost / 1e9,
    "runledger.run.tokens.input": totals.input,
    "runledger.run.tokens.output": totals.output,
    "runledger.run.model_calls": Math.ceil(steps / 2),
    "runledger.run.tool_calls": Math.floor(steps / 2),
  };
  spans.push({
    traceId,
    spanId: runId,
    name: `invoke_agent ${taskClass}`,
    start,
    end: start + steps * 100,
    attributes: {
      "gen_ai.operation.name": "invoke_agent",
      "runledger.task_class": taskClass,
      ...(ours && report),
    },
  });
  return { spans, cost: totals.cost };
}

function anyValue(value: unknown): object {
  if (typeof value === "string") return { stringValue: value };
  if (typeof value === "boolean") return { boolValue: value };
  if (Number.isSafeInteger(value)) return { intValue: String(value) };
  if (typeof value === "number") return { doubleValue: Number.isFinite(value) ? value : String(value) };
  if (Array.isArray(value)) return { arrayValue: { values: value.map(anyValue) } };
  return value ? { kvlistValue: { values: keyValues(value) } } : {};
}

const keyValues = (attributes: object = {}) =>
  Object.entries(attributes)
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => ({ key, value: anyValue(value) }));

const nanos = (ms: number): string => String(BigInt(Math.round(ms * 1000)) * 1000n);

function toRequest(spans: readonly TestSpan[], spellId: (hex: string) => unknown) {
  const groups = new Map<string, TestSpan[]>();
  for (const span of spans) {
    const key = JSON.stringify([span.resource, span.scope]);
    if (!groups.get(key)?.push(span)) groups.set(key, [span]);
  }
  const toOtlp = (span: TestSpan) => ({
    traceId: spellId(span.traceId),
    spanId: spellId(span.spanId),
    parentSpanId: span.parentSpanId && spellId(span.parentSpanId),
    name: span.name,
    kind: span.kind ?? 1,
    startTimeUnixNano: nanos(span.start),
    endTimeUnixNano: nanos(span.end),
    attributes: keyValues(span.attributes),
    events: span.events?.map(({ name, at }) => ({ name, timeUnixNano: nanos(at) })),
    status: span.failed ? { code: 2 } : {},
    flags: span.flags,
  });
  return {
    resourceSpans: [...groups.values()].map((group) => ({
      resource: { attributes: keyValues({ "service.name": "agent", ...group[0].resource }) },
      scopeSpans: [{ scope: { name: group[0].scope ?? "test" }, spans: group.map(toOtlp) }],
    })),
  };
}

/** An OTLP export request in JSON. */
export const toJson = (spans: readonly TestSpan[]): Buffer =>
  Buffer.from(JSON.stringify(toRequest(spans, String)));

/** An OTLP export request in protobuf, as protobufjs writes it. */
export function toProtobuf(spans: readonly TestSpan[]): Buffer {
  const request = ExportRequest.fromObject(toRequest(spans, (hex) => Buffer.from(hex, "hex")));
  return Buffer.from(ExportRequest.encode(request).finish());
}
