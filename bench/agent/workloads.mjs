// What an agent does in the benchmarks. Each workload gives a job, which makes `calls` model calls.
import { provider } from "./provider.mjs";
import { chatStream, freshReply, prose, turns } from "./traffic.mjs";

const model = "gpt-4.1";
const system = { role: "system", content: prose(300) };

let serial = 0;

/** No two requests are equal, as no two jobs of a queue are. */
const fresh = ([first, ...rest]) => [{ ...first, content: `${++serial} ${first.content}` }, ...rest];

const repeat = (calls, call) => ({
  calls,
  async job() {
    for (let made = 0; made < calls; made++) await call();
  },
});

function chat(openai, { count = 1, bytes, cap, calls = 10 }) {
  const history = turns(count, bytes - 350);
  return repeat(calls, () => {
    provider.reply = freshReply;
    return openai.chat.completions.create({ model, max_tokens: cap, messages: [system, ...fresh(history)] });
  });
}

function stream(openai, { count = 1, bytes, chunks, cap, calls = 10 }) {
  const history = turns(count, bytes - 350);
  const withUsage = chatStream(chunks);
  const without = withUsage.toSpliced(-2, 1);
  return repeat(calls, async () => {
    provider.reply = (body) => (body.includes("include_usage", body.length - 40) ? withUsage : without);
    const messages = [system, ...fresh(history)];
    let seen = 0;
    for await (const _ of await openai.chat.completions.create({
      model,
      max_tokens: cap,
      messages,
      stream: true,
    }))
      seen++;
    if (seen < chunks) throw new Error(`Only ${seen} of ${chunks} chunks came.`);
  });
}

export const workloads = { chat, stream };
