import { setImmediate } from "node:timers/promises";
import { expect, test } from "vitest";
import { seededRandom } from "../bench/measure.mjs";
import { Runledger } from "../packages/instrumentation/register.ts";
import {
  calls,
  completion,
  manualClock,
  model,
  result,
  runsOf,
  system,
  user,
  writer,
} from "./support/joining.ts";
import { URLS } from "./support/wire.ts";

const USERS = 1000;
const SEED = Number(process.env.SEED ?? 1);
const OPENERS = ["hi", "Hello", "Can you help me?", "What can you do?"];

const random = seededRandom(SEED);
const between = (least, most) => least + Math.floor(random() * (most - least + 1));
const pick = (list) => list[between(0, list.length - 1)];
const write = writer(SEED + 1);

/** Word for word the same for everybody who gets them, as from a cache. */
const CACHED = [model("Is there anything else?"), model(write(120)), model(write(500))];

test("of 1,000 users in one process none share a run, and at least 99% get just one", async () => {
  const runledger = new Runledger({ clock: manualClock(), env: {} });
  runledger.register({});
  const runs = runsOf(runledger.runtime);
  /** Whose each call is, and what the model will say to it. */
  const script = [undefined];
  const send = runledger.wrapFetch(async (_url, { headers }) => {
    for (let wait = between(0, 3); wait > 0; wait--) await setImmediate();
    const { reply } = script[headers.call];
    return completion(reply, headers.call, CACHED.includes(reply) ? "chatcmpl-cached" : undefined);
  });
  const askAs = (who) => async (messages, reply) => {
    for (let wait = between(0, 5); wait > 0; wait--) await setImmediate();
    const headers = { authorization: "Bearer shared", call: script.push({ who, reply }) - 1 };
    const body = JSON.stringify({ model: "gpt-4o", messages });
    return (await (await send(URLS.chat, { method: "POST", headers, body })).json()).choices[0].message;
  };

  // Its run is open all along, as the clock stands still.
  const handbook = (await askAs("author")([user("Write a handbook.")], model(write(1500)))).content;
  const prompt = system(`You help our customers. ${handbook}`);
  const fresh = () => model(write(pick([40, 90, 250, 700])));
  const cite = () =>
    model(`${write(30)} ${handbook.slice(between(0, 600), between(900, 1500))} ${write(30)}`);
  const opener = () => user(pick(OPENERS));

  async function chat(
    ask,
    messages,
    { turns = between(2, 6), window = Infinity, replies = [fresh, fresh, cite] } = {},
  ) {
    for (let turn = 0; turn < turns; turn++)
      messages.push(
        await ask([prompt, ...messages.slice(-window)], pick(replies)()),
        user(pick(["More.", "Why?"])),
      );
    return messages;
  }

  async function useTools(ask, messages, { id = () => "call_0", window = Infinity, first = prompt } = {}) {
    for (let turn = between(2, 5); turn > 0; turn--) {
      const args = messages.length === 1 || random() < 0.5 ? { query: write(24) } : { query: "status" };
      const reply = await ask([first, ...messages.slice(-window)], calls(id(), args, "search"));
      messages.push(reply, result(reply.tool_calls[0].id, write(60)));
    }
    return [...messages, await ask([first, ...messages.slice(-window)], fresh())];
  }

  const jobs = {
    chat: (ask) => chat(ask, [opener()]),
    resumed: (ask) => chat(ask, [opener(), pick([...CACHED, fresh()]), user("And then?")]),
    trimmed: (ask) =>
      chat(ask, [opener()], { turns: 8, window: 6, replies: [() => model(write(between(70, 500)))] }),
    cachedAnswer: (ask) => ask([prompt, opener()], pick(CACHED)),
    async cachedMidway(ask) {
      const messages = await chat(ask, [opener()], { turns: 1 });
      await chat(ask, messages, { turns: 3, replies: [() => pick(CACHED)] });
    },
    tools: (ask) => useTools(ask, [opener()]),
    trimmedTools: (ask) => useTools(ask, [opener()], { window: 4 }),
    async compaction(ask) {
      const history = await useTools(ask, [opener()], { id: () => `call_${random()}${random()}` });
      const summary = await ask([system("Summarise."), ...history, user("Sum it up.")], model(write(400)));
      await chat(ask, [user(`The story so far:\n${summary.content}`)]);
    },
    async subAgents(ask) {
      const tasks = [write(60), write(300)];
      const messages = [opener()];
      for (const task of tasks) {
        messages.push(await ask([prompt, ...messages], calls("call_0", { task })));
        const work = await useTools(ask, [user(`Task: ${task}`)], {
          first: system(`You search. ${handbook}`),
        });
        messages.push(result("call_0", work.at(-1).content));
      }
      await ask([prompt, ...messages], fresh());
    },
    async workflow(ask) {
      let { content } = await ask([prompt, opener()], model(write(400)));
      for (const role of ["Check.", "Edit.", "Shorten."])
        ({ content } = await ask(
          [system(`${role} ${handbook}`), user(JSON.stringify({ content }))],
          model(write(300)),
        ));
    },
  };

  // The cache is warm: what is in it has been served before.
  for (const [index, reply] of [...CACHED, ...CACHED].entries())
    await askAs(`early ${index}`)([user("FAQ")], reply);
  for (const text of [...OPENERS, ...OPENERS])
    for (const reply of CACHED) await askAs(`early ${script.length}`)([prompt, user(text)], reply);

  const kinds = Array.from({ length: USERS }, () => pick(Object.keys(jobs)));
  await Promise.all(kinds.map((kind, who) => jobs[kind](askAs(who))));

  const callers = runs
    .filter((run) => !run.parent)
    .map(({ trajectory }) => trajectory.steps.filter(({ type }) => type === "model"))
    .map((steps) => steps.map(({ tokens }) => script[tokens.input].who));
  expect(callers.flat()).toHaveLength(script.length - 1);
  expect(callers.filter((whose) => new Set(whose).size > 1)).toEqual([]);
  const split = kinds.filter((_, who) => callers.filter(([first]) => first === who).length !== 1);
  expect(split.length, split.join()).toBeLessThanOrEqual(USERS / 100);
  expect(runs.filter((run) => run.parent)).toHaveLength(
    2 * kinds.filter((kind) => kind === "subAgents").length,
  );
}, 300_000);
