// Each invocation is one run. The policy is in the code, where no bundler can leave it behind.
//   npx esbuild handler.mjs --bundle --platform=node --format=esm --outfile=dist/index.mjs
import OpenAI from "openai";
import { flush, register, withRun } from "runledger";

register({ classes: { ask: { ceilings: { usd: 0.1 } } } });
const openai = new OpenAI();

async function research(openai, question) {
  const notes = [];
  for (const angle of ["history", "costs", "risks", "rivals", "outlook"]) {
    const reply = await openai.chat.completions.create({
      model: "gpt-4.1",
      max_tokens: 4000,
      messages: [{ role: "user", content: `${question} Cover: ${angle}.` }],
    });
    notes.push(reply.choices[0].message.content);
  }
  return notes.join("\n");
}

export async function handler({ question, tenant }) {
  try {
    const result = await withRun({ taskClass: "ask", tenant }, () => research(openai, question));
    return { status: result.status, answer: result.value ?? result.partial };
  } finally {
    // Lambda freezes the process as soon as the handler returns.
    await flush();
  }
}
