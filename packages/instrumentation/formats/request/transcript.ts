import { crc32 } from "node:zlib";
import type { CarriedReply, Hash, Transcript } from "../contract/transcript.ts";
import type { Json } from "../json/scan.ts";
import type { History } from "./history.ts";

/** Blocks that hold the answer, as opposed to reasoning or what a hosted tool found. Some formats give them no type. */
const ANSWER_BLOCK = /^(|text|output_text|input_text|message|model_output)$/;
const ARGUMENTS = /^(arguments|args|input)$/;
const ID =
  /^(id|call_id|tool_call_id|tool_use_id|toolUseId|toolCallId|signature|thoughtSignature|thought_signature)$/;
/** A file or a signature. */
const ENCODED = /^"(data:|[\w+/=-]{200})/;

function answerIn(node: Json | undefined): string {
  if (!node || node.isString) return node?.string ?? "";
  if (node.isArray) return node.children.map(answerIn).join("");
  if (node.get("thought")?.isTrue || !ANSWER_BLOCK.test(node.text("type") ?? "")) return "";
  return answerIn(node.get("text") ?? node.get("content") ?? node.get("parts") ?? node.get("refusal"));
}

/** OpenAI's chat format has it one level up. */
const idOf = (call: Json): string =>
  call.text("call_id") ??
  call.text("toolUseId") ??
  call.text("toolCallId") ??
  call.text("id") ??
  call.parent?.text("id") ??
  "";

/** Every format puts a call's arguments beside its tool's name. */
function callsIn(turn: Json): CarriedReply["toolCalls"] {
  const calls: CarriedReply["toolCalls"] = [];
  turn.walk((node) => {
    const name = node.isObject ? (node.text("name") ?? node.text("toolName")) : undefined;
    // In OpenAI's chat format a message's `name` is its author's.
    if (name === undefined || node.get("role")) return "enter";
    calls.push({ id: idOf(node), name, args: node.children.find(({ key }) => ARGUMENTS.test(key))?.value });
    return "skip";
  });
  return calls;
}

function textsIn(value: Json, leftOut?: ReadonlySet<Json>): string[] {
  const texts: string[] = [];
  value.walk((node) => {
    if (leftOut?.has(node)) return "skip";
    if (node.isString && !ENCODED.test(node.raw)) texts.push(node.string ?? "");
    return "enter";
  });
  return texts;
}

/** Reads any format's history by the names that they have in common. */
export class JsonTranscript implements Transcript {
  readonly storedHistory: string | undefined;
  readonly storedAs: Transcript["storedAs"];
  readonly #body: Json;
  readonly #history: History;

  constructor(body: Json, history: History, stored: Pick<Transcript, "storedHistory" | "storedAs">) {
    this.#body = body;
    this.#history = history;
    this.storedHistory = stored.storedHistory;
    this.storedAs = stored.storedAs;
  }

  get length(): number {
    return this.#history.turns.length;
  }

  *replies(): Iterable<CarriedReply> {
    const history = this.#history;
    for (let { from, to } = history.lastReply(); from >= 0; { from, to } = history.lastReply(from)) {
      const turns = history.turns.slice(from, to);
      yield { from, to, text: turns.map(answerIn).join(""), toolCalls: turns.flatMap(callsIn) };
    }
  }

  *ids(): Iterable<string> {
    for (const turn of this.#history.turns.toReversed())
      for (const node of turn.descendants) if (node.isString && ID.test(node.key)) yield node.string ?? "";
  }

  historyHash(turns: number): Hash {
    return this.#history.key(turns);
  }

  lastTurnHash(turns: number): Hash {
    return this.#history.turnKey(turns - 1);
  }

  head(): ReturnType<Transcript["head"]> {
    // A cache goes by the tools as they are written, so their order counts.
    const tools = this.#body.get("tools") ?? this.#body.get("toolConfig");
    return { tools: crc32(tools?.raw ?? ""), system: this.#history.systemDigest };
  }

  lastText(): string {
    return answerIn(this.#history.turns.at(-1));
  }

  dialogue(): string[] {
    return this.#dialogueTurns().flatMap((turn) => textsIn(turn));
  }

  instructions(): string[] {
    return textsIn(this.#body, new Set(this.#dialogueTurns()));
  }

  #dialogueTurns(): Json[] {
    const { turns, speakers } = this.#history;
    return turns.filter((_, index) => speakers[index] !== "system");
  }
}
