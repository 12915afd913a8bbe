// Each request is one run, under the ceiling in runledger.yaml. The route imports Runledger only to know a refusal.
//   npm install next react react-dom openai runledger && npx next dev
//   curl localhost:3000/api/ask -H 'x-tenant: acme' -d 'Should we buy a heat pump?'
import OpenAI from "openai";
import { isBudgetError } from "runledger";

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

export async function POST(request) {
  try {
    return new Response(await research(new OpenAI(), await request.text()));
  } catch (error) {
    if (!isBudgetError(error)) throw error;
    return new Response("This question has used up its budget.", { status: 402 });
  }
}
