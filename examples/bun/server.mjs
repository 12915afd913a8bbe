// Each request is one run, under the ceiling in runledger.yaml. It does not import Runledger:
//   bun --preload runledger/register server.mjs
//   curl localhost:3000/api/ask -H 'x-tenant: acme' -d 'Should we buy a heat pump?'
import OpenAI from "openai";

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

const server = Bun.serve({
  hostname: "127.0.0.1",
  routes: {
    "/api/ask": { POST: async (request) => new Response(await research(openai, await request.text())) },
  },
  error: (error) => new Response(error.name, { status: error.status ?? 500 }),
});
console.log(`Listening on ${server.url.origin}`);
