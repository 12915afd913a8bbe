import OpenAI from "openai";
import { expect, test } from "vitest";
import { isBudgetError } from "../packages/instrumentation/index.ts";
import { Runledger } from "../packages/instrumentation/register.ts";
import { testProvider } from "./support/provider.ts";

const user = (content) => ({ role: "user", content });
const model = (content) => ({ role: "assistant", content });

test("a refusal never holds text that was written for another caller", async () => {
  const provider = await testProvider(({ index }) => ({ text: `Secret ${index}.`, outputTokens: 900 }));
  const runledger = new Runledger();
  runledger.register({ defaults: { ceilings: { usd: 0.05 } } });
  const client = new OpenAI({
    baseURL: `${provider.url}/v1`,
    apiKey: "a",
    fetch: runledger.wrapFetch(fetch),
  });
  const ask = (messages) => client.chat.completions.create({ model: "gpt-4o", messages });
  const partialOf = (error) => isBudgetError(error) && error.partial;

  const messages = [user("hi")];
  const exhaust = async () => {
    for (;;) messages.push(model((await ask(messages)).choices[0].message.content), user("More."));
  };
  expect(await exhaust().catch(partialOf)).toMatch(`Secret ${provider.requests.length - 1}.`);
  const other = await ask([user("hi"), model("Hello."), user("And?")]).then(() => "answered", partialOf);
  expect(other).not.toMatch("Secret");
});
