import { type Patch, picked } from "../json/patch.ts";
import type { Json } from "../json/scan.ts";

// OpenAI counts only requests of its Responses API, so a chat request is restated as one.

const membersOf = (object: Json | undefined): Patch => (object ? picked(object, /./) : {});

/** Undefined for a part that Responses does not take, such as audio. */
function partOf(part: Json, role: string | undefined): Patch | undefined {
  const type = part.text("type");
  const image = part.get("image_url");
  if (image)
    return {
      type: "input_image",
      image_url: image.get("url") ?? image,
      detail: image.get("detail") ?? "auto",
    };
  if (type === "file") return { type: "input_file", ...membersOf(part.get("file")) };
  if (type !== "text") return undefined;
  return { type: role === "assistant" ? "output_text" : "input_text", text: part.get("text") };
}

function itemsOf(message: Json): (Patch | undefined)[] {
  const role = message.text("role");
  const written = message.get("content");
  const parts = message.list("content").map((part) => partOf(part, role));
  const unlike = role === "function" || message.get("function_call") || message.get("audio");
  if (unlike || !parts.every((part) => part !== undefined)) return [undefined];
  const content = written?.isArray ? parts : written;
  if (role === "tool")
    return [{ type: "function_call_output", call_id: message.get("tool_call_id"), output: content ?? "" }];
  const calls = message.list("tool_calls").map((call) => {
    const called = call.get("function");
    return called && { type: "function_call", call_id: call.get("id"), ...membersOf(called) };
  });
  return content ? [{ role, content }, ...calls] : calls;
}

/** The members of a Responses request with the same input. Undefined if there is none. */
export function asResponsesInput(body: Json): Patch | undefined {
  const input = body.list("messages").flatMap(itemsOf);
  const tools = body.list("tools").map((tool) => tool.get("function"));
  if (body.get("functions") || !input.every((item) => item !== undefined) || tools.includes(undefined))
    return undefined;
  const schema = body.get("response_format")?.get("json_schema");
  return {
    model: body.get("model"),
    input,
    // Responses takes a tool as strict unless it is told otherwise.
    tools:
      tools.length > 0
        ? tools.map((tool) => ({ type: "function", strict: false, ...membersOf(tool) }))
        : undefined,
    text: schema && { format: { type: "json_schema", ...membersOf(schema) } },
  };
}
