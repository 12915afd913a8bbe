import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";

/** Tool loops on the real SDKs. Each takes `{ name: function }` and gives the final text. */
export const loops = {
  async openai(provider, tools, { prompt = "Find it.", stream = false, ...body } = {}) {
    const client = new OpenAI({ baseURL: `${provider.url}/v1`, apiKey: "scripted" });
    const messages = [{ role: "user", content: prompt }];
    const offered = Object.keys(tools).map((name) => ({
      type: "function",
      function: { name, parameters: { type: "object" } },
    }));
    for (;;) {
      const request = { model: "gpt-4o", messages, tools: offered, ...body };
      const { completions } = client.chat;
      const reply = await (stream
        ? completions.stream(request).finalChatCompletion()
        : completions.create(request));
      const { content, tool_calls } = reply.choices[0].message;
      if (!tool_calls?.length) return content;
      messages.push({ role: "assistant", content, tool_calls });
      for (const { id, function: called } of tool_calls) {
        const result = await tools[called.name](JSON.parse(called.arguments));
        messages.push({ role: "tool", tool_call_id: id, content: String(result) });
      }
    }
  },

  async anthropic(provider, tools, { prompt = "Find it.", stream = false, ...body } = {}) {
    const client = new Anthropic({ baseURL: provider.url, apiKey: "scripted", timeout: 60_000 });
    const messages = [{ role: "user", content: prompt }];
    const offered = Object.keys(tools).map((name) => ({ name, input_schema: { type: "object" } }));
    for (;;) {
      const request = { model: "claude-sonnet-4-5", max_tokens: 8192, messages, tools: offered, ...body };
      const { content } = await (stream
        ? client.messages.stream(request).finalMessage()
        : client.messages.create(request));
      const uses = content.filter((block) => block.type === "tool_use");
      if (uses.length === 0) return content.find((block) => block.type === "text")?.text;
      const results = [];
      for (const { id, name, input } of uses) {
        results.push({ type: "tool_result", tool_use_id: id, content: String(await tools[name](input)) });
      }
      messages.push({ role: "assistant", content }, { role: "user", content: results });
    }
  },
};

/** A script for a model that asks for these tools whenever it may. */
export const alwaysCalls =
  (names, action = {}) =>
  ({ toolsOff, turn, tools }) =>
    toolsOff
      ? { ...action, text: "My answer." }
      : {
          ...action,
          toolCalls: names
            .filter((name) => tools.includes(name))
            .map((name, n) => ({ name, arguments: { turn, n } })),
        };
