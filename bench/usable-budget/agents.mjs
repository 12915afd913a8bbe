// Tool loops that go through the gate to the scripted provider, and say what each turn is to use.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

/** Code and its comments, as an agent reads them. Tokenizers take about this many characters for a token. */
const SOURCE = join(import.meta.dirname, "../../packages/core");
const CHARACTERS_PER_TOKEN = 3.6;
const code = readdirSync(SOURCE, { recursive: true })
  .filter((file) => file.endsWith(".ts"))
  .sort()
  .map((file) => readFileSync(join(SOURCE, file), "utf8"))
  .join("")
  .repeat(4);

let conversations = 0;

function textOf(tokens, from) {
  const start = (from * 7919) % (code.length / 4);
  return code.slice(start, start + Math.max(1, tokens) * CHARACTERS_PER_TOKEN);
}

const post = async (url, body) => {
  const response = await fetch(url, { method: "POST", body: JSON.stringify(body) });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
};

/** Each takes the model, the opening text and `result(turn)`, and loops until a reply calls no tool. */
const LOOPS = {
  async chat(url, model, opening, result) {
    const messages = [{ role: "user", content: opening }];
    const tools = [{ type: "function", function: { name: "bash", parameters: { type: "object" } } }];
    for (let turn = 0; ; turn++) {
      const { message } = (await post(`${url}/v1/chat/completions`, { model, messages, tools })).choices[0];
      if (!message.tool_calls?.length) return;
      messages.push(message, { role: "tool", tool_call_id: message.tool_calls[0].id, content: result(turn) });
    }
  },

  async messages(url, model, opening, result) {
    const messages = [{ role: "user", content: opening }];
    const tools = [{ name: "bash", input_schema: { type: "object" } }];
    for (let turn = 0; ; turn++) {
      const request = { model, messages, tools, max_tokens: 16_000, cache_control: { type: "ephemeral" } };
      const { content } = await post(`${url}/v1/messages`, request);
      const use = content.find(({ type }) => type === "tool_use");
      if (!use) return;
      const results = [{ type: "tool_result", tool_use_id: use.id, content: result(turn) }];
      messages.push({ role: "assistant", content }, { role: "user", content: results });
    }
  },
};

/**
 * An agent whose turns have these `inputTokens` and `outputTokens`, and `cachedInputTokens` where they are
 * recorded. Otherwise the provider counts and caches the text itself.
 */
export function agentOf(model, turns) {
  const recorded = turns[0].cachedInputTokens !== undefined;
  // The scripted provider's own count is a token for four characters.
  const text = (tokens, from) => textOf(recorded ? tokens : (tokens * 4) / CHARACTERS_PER_TOKEN, from);
  const grown = (turn) => turns[turn + 1].inputTokens - turns[turn].inputTokens - turns[turn].outputTokens;
  return {
    script({ turn, toolsOff }) {
      const { inputTokens, cachedInputTokens, outputTokens } = turns[turn];
      const calls = turn < turns.length - 1 && !toolsOff;
      return {
        outputTokens: Math.max(outputTokens, 8),
        toolCalls: calls ? [{ name: "bash", arguments: { turn } }] : [],
        ...(recorded && { inputTokens, cachedTokens: cachedInputTokens }),
      };
    },
    run: (url) =>
      LOOPS[model.startsWith("claude") ? "messages" : "chat"](
        url,
        model,
        `Task ${conversations++}. ${text(turns[0].inputTokens, 0)}`,
        (turn) => text(grown(turn), turn + 1),
      ),
  };
}

/** A loop that starts from a context of this size. Each turn writes 200 tokens and reads 600 more. */
export const steadyTurns = (context, count) =>
  Array.from({ length: count }, (_, turn) => ({ inputTokens: context + turn * 800, outputTokens: 200 }));
