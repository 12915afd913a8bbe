import { join } from "node:path";
import { onTestFinished } from "vitest";
import { cli, startNode } from "../support/run-node.ts";
import { tempFolder } from "../support/temp-folder.ts";

export const chat = (content = "Go on.", more = {}) => ({
  model: "gpt-4.1",
  messages: [{ role: "user", content }],
  ...more,
});

/** A policy whose upstreams all lead to the scripted provider. */
export const policyFor = (provider, policy = {}) =>
  JSON.stringify({
    ...policy,
    gate: {
      upstreams: {
        openai: provider.url,
        anthropic: provider.url,
        gemini: provider.url,
        ...policy.gate?.upstreams,
      },
    },
  });

/** `runledger gate` on a free port, until the test ends. */
export async function startGate(provider, policy = {}, { env = {} } = {}) {
  const config = join(tempFolder({ "runledger.yaml": policyFor(provider, policy) }), "runledger.yaml");
  const gate = startNode([cli, "gate", "--listen", "127.0.0.1:0", "--config", config], { env });
  onTestFinished(() => gate.stop("SIGKILL"));
  const [, port] = await gate.waitFor(/"listen":"[\d.]+:(\d+)"/);
  const url = `http://127.0.0.1:${port}`;
  const post = (headers = {}, body = chat(), path = "/openai/v1/chat/completions") =>
    fetch(url + path, {
      method: "POST",
      headers: { authorization: "Bearer scripted", ...headers },
      body: JSON.stringify(body),
    });
  return {
    ...gate,
    url,
    config,
    post,
    /** The reply's run, once its body has been read. */
    async runOf(...args) {
      const reply = await post(...args);
      await reply.arrayBuffer();
      return reply.headers.get("x-runledger-run-id");
    },
    /** Calls until it is refused, and gives that reply. */
    async exhaust(...args) {
      for (;;) {
        const reply = await post(...args);
        if (!reply.ok) return reply;
        await reply.arrayBuffer();
      }
    },
    end: (id, headers = {}) => fetch(`${url}/runs/${encodeURIComponent(id)}`, { method: "DELETE", headers }),
  };
}

/** A model that searches for as many turns as its prompt says, or for ever, and answers when it may not search. */
export const searchesAsTold =
  (outputTokens) =>
  ({ prompt, turn, toolsOff }) =>
    toolsOff || turn >= Number(/(\d+) turns/.exec(prompt)?.[1] ?? Infinity)
      ? { text: "My answer.", outputTokens: 50 }
      : { toolCalls: [{ name: "search", arguments: { query: `${prompt} ${turn}` } }], outputTokens };
