import { GPT_SINCE, type ModelTraits, traitsOf } from "../../../core/index.ts";
import type { WireCall } from "../contract/wire-format.ts";
import { type JsonText, patched } from "../json/patch.ts";
import type { Json } from "../json/scan.ts";
import type { Moved } from "../request/editable-request.ts";
import { effortOn } from "../request/thinking.ts";
import { openAiMove } from "./model.ts";

const ENCRYPTED_REASONING = "reasoning.encrypted_content";
export const LOGPROBS = "message.output_text.logprobs";

export const includedBut = (body: Json, except: string): Json[] =>
  body.list("include").filter((item) => item.string !== except);

const isUpdate = (item: Json) => item.text("type") === "configuration_update";
const changesMore = (update: Json) => update.get("tools") ?? update.get("text");

/** The effort in force at the end of a request: an item of its input may have changed it. */
export function effortOf(body: Json): string | undefined {
  const efforts = [body, ...body.list("input").filter(isUpdate)].map((each) =>
    each.get("reasoning")?.text("effort"),
  );
  return efforts.findLast(Boolean);
}

/** The input without the items that a model rejects. Undefined if it cannot do without them. */
function inputOn(target: ModelTraits, written: Json[]): (Json | JsonText)[] | undefined {
  const unable = written.some(
    (item) =>
      (isUpdate(item) && changesMore(item) && target.gpt < GPT_SINCE.configurationUpdates) ||
      (item.get("async")?.isTrue && target.gpt < GPT_SINCE.asyncTools),
  );
  if (unable) return undefined;
  const isReasoning = (item: Json) => item.text("type") === "reasoning" || item.text("id")?.startsWith("rs_");
  const strips = !target.reasons && written.some(isReasoning);
  const kept = written.filter((item) => !(strips && isReasoning(item)));
  // An item that is named by its id is rejected without the reasoning that came before it.
  const isWhole = (item: Json) => item.get("role") ?? item.get("call_id") ?? isUpdate(item);
  if (strips && !kept.every(isWhole)) return undefined;
  return kept.flatMap((item): (Json | JsonText)[] => {
    // Its effort becomes the request's own.
    if (isUpdate(item)) return changesMore(item) ? [patched(item, { reasoning: null })] : [];
    return [strips && item.get("id") ? patched(item, { id: null }) : item];
  });
}

const withoutAsync = (tool: Json): JsonText =>
  patched(tool, { async: null, tools: tool.get("tools") && tool.list("tools").map(withoutAsync) });

/** A request of the Responses API as another model takes it. Undefined if that model cannot serve it. */
export function responsesMove(
  call: WireCall,
  body: Json,
  model: string,
  reasoned: boolean,
): Moved | undefined {
  const target = traitsOf(model);
  const { reasons, gpt } = target;
  const input = inputOn(target, body.list("input"));
  if (!input) return undefined;
  // Hosted tools do not work at the minimal effort.
  const hosted = body.list("tools").some((tool) => !/^(function|custom)$/.test(tool.text("type") ?? ""));
  const efforts = target.efforts.filter((each) => !hosted || each !== "minimal");
  const effort = reasons ? effortOn({ efforts }, effortOf(body), reasoned) : undefined;
  const patch = {
    input: body.get("input")?.isArray ? input : undefined,
    tools: body.get("tools") && gpt < GPT_SINCE.asyncTools ? body.list("tools").map(withoutAsync) : undefined,
    reasoning: reasons
      ? { effort, mode: null, context: gpt < GPT_SINCE.cacheOptions ? null : undefined }
      : null,
    include: body.get("include") && includedBut(body, reasons ? LOGPROBS : ENCRYPTED_REASONING),
    ...(gpt < GPT_SINCE.verbosity && { text: { verbosity: null } }),
  };
  return openAiMove(call, body, model, patch, effort);
}
