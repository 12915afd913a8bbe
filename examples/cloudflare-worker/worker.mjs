// Each request is one run, under the policy in wrangler.jsonc.
//   npm install wrangler openai runledger && npx wrangler dev
//   curl localhost:8787/api/ask -H 'x-tenant: acme' -d 'Should we buy a heat pump?'
import OpenAI from "openai";
import { gateWorker, isBudgetError } from "runledger";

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

export default gateWorker({
  async fetch(request) {
    try {
      return new Response(await research(new OpenAI(), await request.text()));
    } catch (error) {
      if (!isBudgetError(error)) throw error;
      return new Response("This question has used up its budget.", { status: 402 });
    }
  },
});
