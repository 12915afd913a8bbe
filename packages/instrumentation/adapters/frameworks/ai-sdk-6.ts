import { isGeneratorFunction } from "node:util/types";
import type { Runtime } from "../../run/runtime.ts";
import { untilStreamed } from "../../run/until-streamed.ts";
import { WireTools } from "../../run/wire-tools.ts";
import type { FunctionHook } from "../loading/hook.ts";
import { beginTextLoop, type Execute, forModel, runsAny, type Tools } from "./ai-sdk-loop.ts";
import { hookedTool } from "./hooked-tool.ts";

type Failure = { error: unknown };

interface Options {
  model?: string | { modelId?: string };
  tools?: Tools | undefined;
  experimental_telemetry?: { functionId?: string };
  onError?(failure: Failure): unknown;
}

type GenerateText = (options: Options) => Promise<unknown>;
/** Every way of reading the result draws on `baseStream`. */
type StreamText = (options: Options) => { baseStream: ReadableStream };

/** Where a metered copy of a tool keeps the user's own, so that it is never wrapped twice. */
const ORIGINAL = Symbol("runledger.original");

function metered(runtime: Runtime, name: string, given: Tools[string]): Tools[string] {
  const tool =
    given && ((Object.hasOwn(given, ORIGINAL) ? Reflect.get(given, ORIGINAL) : given) as Tools[string]);
  if (!tool?.execute) return given;
  const call = (input: unknown, options: Parameters<Execute>[1], tell?: (output: unknown) => void) =>
    hookedTool(runtime, { name, args: input, callId: options?.toolCallId, seenBy: "ai" }, async () => {
      const result = tool.execute?.(input, options);
      if (!(Symbol.asyncIterator in Object(result))) return result;
      let last: unknown;
      for await (last of result as AsyncIterable<unknown>) tell?.(last);
      return last;
    }).catch((error) => Promise.reject(forModel(error)));
  // The SDK must know at once whether a tool streams, and that is before the call is admitted.
  const execute: Execute = isGeneratorFunction(tool.execute)
    ? (input, options) =>
        new ReadableStream({
          start: (outputs) =>
            call(input, options, (each) => outputs.enqueue(each)).then(() => outputs.close()),
        })
    : (input, options) => call(input, options);
  const copy = Object.assign(Object.create(Object.getPrototypeOf(tool)), tool, { execute });
  return Object.defineProperty(copy, ORIGINAL, { value: tool });
}

function begin(runtime: Runtime, options: Options, streams: boolean) {
  const { telemetry: tracing, warnings } = runtime;
  return warnings.guarded("starting a run", () => {
    const { model, tools: given, experimental_telemetry: telemetry } = options;
    const tools =
      given &&
      Object.fromEntries(Object.entries(given).map(([name, tool]) => [name, metered(runtime, name, tool)]));
    const runsTools = runsAny(tools ?? {});
    const modelId = typeof model === "string" ? model : model?.modelId;
    const loop = beginTextLoop(runtime, {
      functionId: telemetry?.functionId,
      modelId,
      tools: tools ?? {},
      runsTools,
      streams,
    });
    if (!loop) return undefined;
    const context = tracing.withContext(loop.context, () => runtime.withScope({ hooked: runsTools }));
    return { end: loop.end, tools, enter: <T>(work: () => T) => tracing.withContext(context, work) };
  });
}

const generateText =
  (runtime: Runtime, generate: GenerateText): GenerateText =>
  async (options) => {
    const loop = begin(runtime, options, false);
    if (!loop) return generate(options);
    try {
      const result = await loop.enter(() => generate({ ...options, tools: loop.tools }));
      loop.end();
      return result;
    } catch (error) {
      loop.end({ error });
      throw error;
    }
  };

const streamText =
  (runtime: Runtime, stream: StreamText): StreamText =>
  (options) => {
    const loop = begin(runtime, options, true);
    if (!loop) return stream(options);
    let failed: Failure | undefined;
    const onError = (failure: Failure) => {
      failed = failure;
      return options.onError ? options.onError(failure) : console.error(failure.error);
    };
    try {
      const result = loop.enter(() => stream({ ...options, tools: loop.tools, onError }));
      const { baseStream } = result;
      result.baseStream =
        untilStreamed(baseStream, loop.enter, (cut) => loop.end(cut ?? failed)) ?? baseStream;
      return result;
    } catch (error) {
      loop.end({ error });
      throw error;
    }
  };

/**
 * Before version 7 the SDK has no channel, and no integration can wrap a call. So its functions are replaced as it
 * loads, which takes `--import`.
 */
export const earlierAiSdk = (runtime: Runtime): FunctionHook => ({
  package: "ai",
  files: { esm: "dist/index.mjs", cjs: "dist/index.js" },
  majors: { first: 5, last: 6 },
  functions: {
    generateText: (generate: GenerateText) => generateText(runtime, generate),
    streamText: (stream: StreamText) => streamText(runtime, stream),
  },
});

/**
 * Functions cannot be replaced in a bundle, or once they are imported. Version 6 still shows integrations
 * each call's tools, so those are metered in place. Version 7's events are the ones with a `callId`.
 */
export function meterToolsInPlace(
  runtime: Runtime,
  { callId, tools = {} }: { callId?: string; tools?: Tools },
): void {
  if (callId !== undefined) return;
  const run = runtime.runOf();
  for (const [name, tool] of Object.entries(tools)) {
    if (!tool?.execute || !Reflect.set(tools, name, metered(runtime, name, tool))) continue;
    if (!runtime.scope.hooked) run?.feature(WireTools).leaveToHook(name);
  }
}
