import { expect } from "vitest";
import { asModule, runApp } from "./watched-app.ts";

const bySdk = (options) => `const openai = new OpenAI(${options});
  const ask = async (chat) => { for await (const _ of await openai.chat.completions.create({ ...chat, stream: true })); };`;

/** Ways to reach a provider with the undici package. Each defines `ask(chat)`. */
export const OWN_UNDICI = {
  "undici's fetch": bySdk("{ fetch, fetchOptions: { dispatcher: new Agent() } }"),
  "the global fetch and a dispatcher of its own": bySdk("{ fetchOptions: { dispatcher: new Agent() } }"),
  "undici's request": `const ask = async (chat) =>
    (await request(base + "/chat/completions", { method: "POST", body: JSON.stringify(chat) })).body.json();`,
  "a pool of one connection": `const pool = new Pool(new URL(base).origin, { connections: 1 });
    const ask = async (chat) =>
      (await pool.request({ path: "/v1/chat/completions", method: "POST", body: JSON.stringify({ ...chat, stream: true }) })).body.text();`,
};

export async function staysUnderCeiling(client, { as = asModule, ...options } = {}) {
  const code = `import OpenAI from "openai";
    import { Agent, fetch, Pool, request } from "undici";
    import { withRun } from "runledger";
    const { OPENAI_BASE_URL: base } = process.env;
    ${client}
    const { status } = await withRun({ ceilings: { usd: 0.05 } }, async () => {
      for (let turn = 0; turn < 20; turn++)
        await Promise.all([1, 2].map((n) => ask({ model: "gpt-4o", messages: [{ role: "user", content: turn + "." + n }] })));
    });
    console.log(status);`;
  const script = () => ({ outputTokens: 800 });
  const { stdout, stderr, runs, provider } = await runApp(as(code), { script, ...options });
  expect({ stdout, stderr }).toEqual({ stdout: "exhausted\n", stderr: "" });
  expect(provider.bill().usd).toBeGreaterThan(0.03);
  expect(provider.bill().usd).toBeLessThanOrEqual(0.05);
  expect(runs[0]["run.cost_usd"]).toBeCloseTo(provider.bill().usd, 9);
}
