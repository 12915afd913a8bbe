import fc from "fast-check";
import { describe, expect, test } from "vitest";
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
} from "../../../../test/support/joining.ts";
import { URLS } from "../../../../test/support/wire.ts";
import { gatedFetch } from "../../adapters/fetch/fetch.ts";
import { Runledger } from "../../register.ts";
import { Warnings } from "../../run/warnings.ts";

// Each test has a runtime of its own, which listens for the exit.
process.setMaxListeners(0);

const write = writer(1);
const ID = "call_Ab3dEf6hIj9kLm2nOp5qRs8t";
const TASK = "Find every caller of parseConfig and list them.";
const MINUTE = 60_000;

/** `ask` sends a request, has it answered with `reply`, and gives the run that the call was a step of. */
function setUp(policy = {}) {
  const clock = manualClock();
  const warned = [];
  const { gate, runtime } = new Runledger({
    clock,
    env: {},
    warnings: new Warnings((line) => warned.push(line)),
  });
  runtime.usePolicy(policy);
  const runs = runsOf(runtime);
  async function post(url, body, respond, headers = {}) {
    let run: unknown;
    const send = async () => {
      run = runs.findLast((each) => each.inFlight.calls.size > 0);
      return respond();
    };
    await (await gatedFetch(gate, send)(url, { method: "POST", headers, body: JSON.stringify(body) })).text();
    return run;
  }
  const ask = (messages, reply = model(write(30)), headers = {}) =>
    post(
      URLS.chat,
      { model: "gpt-4o", messages },
      () => (reply.role ? completion(reply, 10) : reply),
      headers,
    );
  return { ask, post, clock, warned, gate, runtime, runs };
}

/** Whether the second request joins the run in which the first got this reply. */
async function joins(first, reply, second) {
  const { ask } = setUp();
  return (await ask(first, reply)).root === (await ask(second)).root;
}

describe("what people typed", () => {
  test.each([
    ["the same opener", [user("hi")]],
    ["the same opener and another reply", [user("hi"), model("Hey."), user("And?")]],
    ["the same opener and no reply", [user("hi"), user("Anyone?")]],
  ])("joins nothing: %s", async (_, second) => {
    expect(await joins([user("hi")], model("Hello."), second)).toBe(false);
  });

  test("joins nothing: the same examples in a first turn", async () => {
    const examples = [system("Sort"), user("a"), model(write(300)), user("b"), calls(ID), result(ID)];
    expect(
      await joins([...examples, user("c")], model("1"), [...examples, user("d"), model("1"), user("e")]),
    ).toBe(false);
  });
});

describe("a short reply", () => {
  const opening = [system("Be kind."), user("hi")];
  const next = (question) => [...opening, model("Hello."), user(question)];

  test("counts with the whole history before it, system prompt included", async () => {
    expect(await joins(opening, model("Hello.\n"), next("And?"))).toBe(true);
    expect(await joins([system("Be terse."), user("hi")], model("Hello."), next("And?"))).toBe(false);
    expect(await joins([system("Be kind."), user("yo")], model("Hello."), next("And?"))).toBe(false);
  });

  test("counts only once", async () => {
    const { ask } = setUp();
    const first = await ask(opening, model("Hello."));
    expect(await ask(next("And?"))).toBe(first);
    expect(await ask(next("Why?"))).not.toBe(first);
  });

  test("joins nothing while two runs have it, but serves equal jobs that take turns", async () => {
    const { ask } = setUp();
    for (let job = 0; job < 3; job++)
      expect(await ask(opening, model("Hello."))).toBe(await ask(next(`${job}`)));
    const both = [await ask(opening, model("Hello.")), await ask(opening, model("Hello."))];
    expect(both).not.toContain(await ask(next("And?")));
  });

  test("may be started by the caller", async () => {
    const second = [user("Go"), model("Thought: a"), user("Seen: b"), model("Thought:")];
    expect(await joins([user("Go"), model("Thought:")], model(" a"), second)).toBe(true);
  });

  test("adds up with the run's replies just before it", async () => {
    const { ask, runs } = setUp();
    const messages = [user("Go")];
    for (let turn = 0; turn < 10; turn++) {
      const reply = model(write(70));
      await ask(messages.slice(-6), reply);
      messages.push(reply, user("More."));
    }
    expect(runs).toHaveLength(1);
  });
});

describe("a long reply", () => {
  const long = model(write(200));

  test("joins a trimmed history under another system prompt, any number of times", async () => {
    const { ask } = setUp();
    const first = await ask([system("It is 9:00"), user("Go")], long);
    for (const question of ["a", "b"])
      expect(await ask([system("It is 9:01"), long, user(question)])).toBe(first);
  });

  test("joins when the app has written its JSON anew, and not by its start alone", async () => {
    const rows = Array.from({ length: 12 }, (_, id) => ({ id, note: write(10) }));
    const carrying = (value) => [model(JSON.stringify(value, null, 8)), user("More.")];
    const reply = model(JSON.stringify(rows));
    expect(await joins([user("List")], reply, carrying(rows))).toBe(true);
    expect(await joins([user("List")], reply, carrying(rows.slice(0, -1)))).toBe(false);
  });

  test("joins nothing if two runs wrote it", async () => {
    const { ask } = setUp();
    const both = [await ask([user("a")], long), await ask([user("b")], long)];
    expect(both).not.toContain(await ask([long, user("c")]));
  });

  test("joins nothing if the model copied it", async () => {
    expect(await joins([user(`Repeat: ${long.content}`)], long, [user("x"), long, user("c")])).toBe(false);
  });

  test("joins only an open run", async () => {
    const { ask, clock } = setUp();
    const first = await ask([user("Go")], long);
    clock.pass(2 * MINUTE);
    expect(await ask([user("Go"), long, user("More.")])).not.toBe(first);
  });
});

describe("a tool call", () => {
  test.each([ID, "call_0", ""])('with the id "%s" joins a trimmed history', async (id) => {
    const call = calls(id, { path: "a.ts" });
    expect(await joins([user("Go")], call, [system("So far…"), call, result(id)])).toBe(true);
  });

  test("without an id is known by the signature of its reasoning", async () => {
    const { post } = setUp();
    const ask = (contents, content) =>
      post(URLS.gemini, { contents }, () =>
        Response.json({ candidates: [{ content, finishReason: "STOP" }] }),
      );
    const go = { role: "user", parts: [{ text: "Go" }] };
    const answer = { role: "user", parts: [{ functionResponse: { name: "ls", response: {} } }] };
    const replies = ["A", "B"].map((job) => ({
      role: "model",
      parts: [{ functionCall: { name: "ls", args: {} }, thoughtSignature: job.repeat(40) }],
    }));
    const both = [await ask([go], replies[0]), await ask([go], replies[1])];
    for (const job of [0, 1]) expect(await ask([go, replies[job], answer], go)).toBe(both[job]);
  });

  test("is not known by an id such as call_0 alone", async () => {
    const other = [user("Go"), calls("call_0", { path: "b.ts" }), result("call_0")];
    expect(await joins([user("Go")], calls("call_0", { path: "a.ts" }), other)).toBe(false);
  });

  test.each([ID, "call_0"])(
    "that two runs made as %s joins each by its history, or not at all",
    async (id) => {
      const { ask } = setUp();
      const both = [await ask([user("a")], calls(id)), await ask([user("b")], calls(id))];
      expect(both).not.toContain(await ask([calls(id), result(id)]));
      expect(await ask([user("a"), calls(id), result(id)])).toBe(both[0]);
      expect(await ask([user("b"), calls(id), result(id)])).toBe(both[1]);
    },
  );

  test("with an id that the request had joins nothing", async () => {
    const example = [calls(ID), result(ID)];
    expect(await joins([...example, user("a")], calls(ID, { n: 1 }), [...example, user("b")])).toBe(false);
  });
});

describe("a stored history", () => {
  const item = { id: "msg_68c42d0fb418819dbfa579f69406b495", type: "message", content: [] };
  const responses =
    ({ post }) =>
    (body, id) =>
      post(URLS.responses, { model: "gpt-4o", input: "Go", ...body }, () =>
        Response.json({
          id,
          output: id === "resp_1" ? [item] : [],
          usage: { input_tokens: 1, output_tokens: 1 },
        }),
      );

  test("joins by the id of a response or of its item", async () => {
    const respond = responses(setUp());
    const first = await respond({}, "resp_1");
    expect(await respond({ previous_response_id: "resp_1" }, "resp_2")).toBe(first);
    expect(await respond({ input: [{ type: "item_reference", id: item.id }, user("More")] }, "resp_3")).toBe(
      first,
    );
    expect(await respond({ previous_response_id: "resp_9" }, "resp_4")).not.toBe(first);
  });

  test("joins nothing by an id that two runs got", async () => {
    const respond = responses(setUp());
    const both = [await respond({}, "resp_1"), await respond({}, "resp_1")];
    expect(both).not.toContain(await respond({ previous_response_id: "resp_1" }, "resp_2"));
  });

  test("joins by a conversation's id, again after a pause", async () => {
    const world = setUp();
    for (let n = 2; n < 8; n++) {
      await responses(world)({ conversation: "conv_1" }, `resp_${n}`);
      if (n === 4) world.clock.pass(3 * MINUTE);
    }
    expect(world.runs).toHaveLength(2);
  });
});

describe("a quote", () => {
  const reply = write(2000);
  const quoting = (text) => [system("Edit."), user(`Improve this:${text}|Thanks.`)];

  test("joins at 200 characters wherever it starts, and not at 150", async () => {
    const property = fc.asyncProperty(fc.nat(1800), async (start) => {
      const quote = (length) =>
        joins([user("Draft")], model(reply), quoting(reply.slice(start, start + length)));
      expect([await quote(200), await quote(150)]).toEqual([true, false]);
    });
    await fc.assert(property, { seed: 1, numRuns: 25 });
  });

  test.each([
    ["as JSON", (text) => JSON.stringify({ text })],
    ["indented", (text) => text.replaceAll("\n", "\r\n    ")],
    ["as Markdown", (text) => text.replaceAll("\n", "\n> ")],
  ])("joins when it is set %s", async (_, set) => {
    const lines = Array.from({ length: 5 }, () => `"${write(40)}"`).join("\n");
    expect(await joins([user("Draft")], model(lines), quoting(set(lines)))).toBe(true);
  });

  test("joins nothing from a system prompt, wherever that stands", async () => {
    expect(await joins([user("Draft")], model(reply), [system(reply), user("hi")])).toBe(false);
    expect(await joins([user("Draft")], model(reply), [user("hi"), system(reply)])).toBe(false);
  });

  test("joins by what the model added to a text, and not by what it copied", async () => {
    const added = write(250);
    const first = [system(reply), user("Cite it.")];
    const cited = model(`It says: ${reply.slice(500, 1100)} ${added}`);
    expect(await joins(first, cited, quoting(reply))).toBe(false);
    expect(await joins(first, cited, quoting(added))).toBe(true);
  });

  test("joins nothing by a passage that two runs wrote, however it lies in their replies", async () => {
    const property = fc.asyncProperty(
      fc.nat(64),
      fc.integer({ min: 160, max: 400 }),
      async (offset, length) => {
        const { ask } = setUp();
        const notice = reply.slice(0, length);
        const own = write(300);
        const first = await ask([user("a")], model(`${notice}|${write(300)}`));
        const second = await ask([user("b")], model(`${"#".repeat(offset)}${notice}/${own}`));
        expect([first, second]).not.toContain(await ask(quoting(notice)));
        expect(await ask(quoting(own))).toBe(second);
      },
    );
    await fc.assert(property, { seed: 1, numRuns: 25 });
  });

  test("does not keep a run open for ever", async () => {
    const { ask, clock } = setUp();
    const first = await ask([user("Draft")], model(reply));
    const joined = [];
    for (let minute = 1; minute <= 16; minute++) {
      clock.pass(MINUTE);
      joined.push((await ask(quoting(reply))) === first);
    }
    expect(joined.indexOf(false)).toBe(15);
  });
});

describe("a sub-agent", () => {
  const delegating = calls(ID, { job: { prompt: TASK } });
  const task = [system("You search."), user(`Your task: ${TASK} Be brief.`)];

  test("is a worker of the run whose pending call it quotes, until that has its result", async () => {
    const { ask, clock } = setUp();
    const main = await ask([user("Fix it")], delegating);
    const worker = await ask(task, model("Looking."));
    expect(worker.parent).toBe(main);
    const messages = [...task];
    for (let turn = 0; turn < 20; turn++) {
      clock.pass(MINUTE);
      messages.push(model("Looking."), user("Go on"));
      expect(await ask(messages, model("Looking."))).toBe(worker);
    }
    expect(await ask([user("Fix it"), delegating, result(ID)])).toBe(main);
    expect([worker.isOpen, main.trajectory.totals.modelCalls]).toEqual([false, 23]);
    expect((await ask(task)).root).not.toBe(main);
  });

  test("may be given a long brief", async () => {
    const { ask } = setUp();
    const brief = write(900);
    const main = await ask([user("Fix it")], calls("call_0", { brief }));
    expect((await ask([user(brief)])).parent).toBe(main);
  });

  test("may be given the same task again", async () => {
    const { ask } = setUp();
    const main = await ask([user("Fix it")], delegating);
    await ask([user("Fix it"), delegating, result(ID)], calls(`${ID}2`, { prompt: TASK }));
    expect((await ask(task)).parent).toBe(main);
  });

  test.each([
    ["a part of the argument", [user("Go")], TASK, TASK.slice(0, -10)],
    ["a few words", [user("Go")], "weather in Paris", "weather in Paris"],
    [
      "an address",
      [user("Go")],
      "https://example.com/a/long/path/to/a/page",
      "https://example.com/a/long/path/to/a/page",
    ],
    ["what the model copied", [user(TASK.toLowerCase().slice(0, -1))], TASK, TASK],
  ])("is not a call that has only %s", async (_, first, prompt, typed) => {
    expect(await joins(first, calls(ID, { prompt }), [user(typed)])).toBe(false);
  });

  test("joins neither of two runs that ask for the same", async () => {
    const { ask } = setUp();
    await ask([user("a")], calls(ID, { prompt: TASK }));
    await ask([user("b")], calls(`${ID}2`, { prompt: TASK }));
    expect((await ask(task)).parent).toBeUndefined();
  });
});

describe("keys and tenants", () => {
  const long = model(write(400));
  const signed = (key, signature) => ({
    authorization: `AWS4-HMAC-SHA256 Credential=${key}/20270101/us-east-1/bedrock/aws4_request, Signature=${signature}`,
  });

  test.each([
    [{ authorization: "Bearer a" }, { authorization: "Bearer a" }, true],
    [{ authorization: "Bearer a" }, { authorization: "Bearer b" }, false],
    [{ "x-api-key": "a" }, { "x-api-key": "b" }, false],
    [signed("A", 1), signed("A", 2), true],
    [signed("A", 1), signed("B", 1), false],
  ])("%j and %j share a run: %s", async (first, second, same) => {
    const { ask } = setUp();
    const run = await ask([user("Go")], long, first);
    expect((await ask([user("Go"), long, user("More")], undefined, second)) === run).toBe(same);
    expect((await ask([user(long.content)], undefined, second)) === run).toBe(same);
  });

  test("the tenant may come from the request around the call", async () => {
    const { ask, runtime } = setUp({ defaults: { tenant: { header: "x-tenant" } } });
    const as = (tenant, ...args) =>
      runtime.inScope({ entry: { facts: { header: () => tenant }, entryPoint: "", run() {} } }, () =>
        ask(...args),
      );
    const [acme, globex] = [await as("acme", [user("Go")], long), await as("globex", [user("Go")], long)];
    expect(await as("acme", [long, user("More")])).toBe(acme);
    expect(await as("globex", [long, user("More")])).toBe(globex);
    expect([acme.labels.tenant, globex.labels.tenant]).toEqual(["acme", "globex"]);
  });

  test("the tenant, class and user may come with the call", async () => {
    const { gate, runs } = setUp();
    const labels = { tenant: "acme", user: "ann", taskClass: "chat" };
    for (const each of [labels, labels, { ...labels, tenant: "globex" }, { ...labels, user: "bob" }]) {
      const body = JSON.stringify({ model: "gpt-4o", messages: [user("hi")] });
      const admitted = await gate.admit(gate.read({ url: URLS.chat, headers: {}, body, labels: each }));
      await admitted.settle({ type: "status", status: 500 });
    }
    expect(runs.map((run) => run.labels)).toMatchObject([labels, { tenant: "globex" }, { user: "bob" }]);
  });
});

describe("a call that got no answer", () => {
  const failure = () => new Response("{}", { status: 500 });

  test("is continued by its retry, once", async () => {
    const { ask } = setUp();
    const first = await ask([user("hi")], failure());
    expect(await ask([user("hi"), user("there")])).not.toBe(first);
    expect(await ask([user("hi")])).toBe(first);
    expect(await ask([user("hi")])).not.toBe(first);
  });

  test("is not continued if no retry can mend it", async () => {
    const { ask } = setUp();
    expect(await ask([user("hi")], new Response("{}", { status: 404 }))).not.toBe(await ask([user("hi")]));
  });

  test("earns no new budget by being asked again, or with more turns", async () => {
    const { ask, runs } = setUp({ defaults: { ceilings: { tokens: { input: 1000 } }, keepBack: false } });
    await ask([user("hi")], model("Hello."));
    const messages = [user("hi"), model("Hello."), user(write(9000))];
    for (const added of [[], [], [user("Again")], [model("Out of budget."), user("Please")]]) {
      messages.push(...added);
      await expect(ask(messages)).rejects.toMatchObject({ partial: expect.any(String) });
    }
    expect(runs).toHaveLength(1);
  });
});

test("a caller that leaves a stream before its usage goes on in the same run", async () => {
  const { ask, gate, runs } = setUp();
  const event = { choices: [{ index: 0, delta: { content: "Hello." }, finish_reason: "stop" }] };
  const stream = new ReadableStream({
    start: (to) => to.enqueue(Buffer.from(`data: ${JSON.stringify(event)}\n\n`)),
  });
  const send = async () => new Response(stream, { headers: { "content-type": "text/event-stream" } });
  const body = JSON.stringify({ model: "gpt-4o", stream: true, messages: [user("hi")] });
  for await (const _ of (await gatedFetch(gate, send)(URLS.chat, { method: "POST", body })).body) break;
  await ask([user("hi"), model("Hello."), user("And?")]);
  expect(runs).toHaveLength(1);
});

test.each([
  ["quotes a reply", (long) => [user(`${long} ${write(9000)}`)], () => undefined],
  ["forks from a reply", (long) => [model(long), user(write(9000))], (long) => long],
])("a refused call that %s is shown none of the run's other text", async (_, request, shown) => {
  const { ask, runs } = setUp({ defaults: { ceilings: { tokens: { input: 1000 } }, keepBack: false } });
  const long = write(300);
  await ask([user("Go")], model(long));
  await ask([model(long), user("More")], model("A secret."));
  const error = await ask(request(long)).catch((refusal) => refusal);
  expect([error.runId, error.partial, runs[0].partial.value]).toEqual([runs[0].id, shown(long), undefined]);
});

test("the time that a tool takes is on the wall clock", async () => {
  const { ask, clock } = setUp({ defaults: { ceilings: { wallClock: "5m" } } });
  await ask([user("Go")], calls(ID));
  clock.pass(6 * MINUTE);
  await expect(ask([user("Go"), calls(ID), result(ID)])).rejects.toMatchObject({ exceeded: "wallClock" });
});

describe("the advice on one-call runs", () => {
  const capped = { defaults: { ceilings: { usd: 1 } } };

  test.each([
    [capped, 1],
    [{}, 0],
  ])("under %j is given %i times", async (policy, times) => {
    const { ask, warned, runtime } = setUp(policy);
    runtime.isAgent = true;
    for (let call = 0; call < 60; call++) await ask([user(`Item ${call}`)]);
    expect(warned).toEqual(Array(times).fill(expect.stringMatching(/withRun.*boundary: process/)));
  });

  test("names the header in a standing gate", async () => {
    const { ask, warned } = setUp({ defaults: { ceilings: { usd: 1 } } });
    for (let call = 0; call < 60; call++) await ask([user(`Item ${call}`)]);
    expect(warned).toEqual([expect.stringContaining("x-runledger-run")]);
  });

  test("is not given where most calls are joined", async () => {
    const { ask, warned } = setUp(capped);
    for (let job = 0; job < 60; job++) {
      await ask([user(`Item ${job}`)], model("Yes."));
      if (job % 2) await ask([user(`Item ${job}`), model("Yes."), user("Sure?")]);
    }
    expect(warned).toEqual([]);
  });
});

test("under `boundary: process`, a request is a part of the process and keeps its own tenant", () => {
  const { runtime } = setUp({ boundary: "process", defaults: { tenant: { header: "x-tenant" } } });
  runtime.isAgent = true;
  const { parent, labels } = runtime.openRun({ boundary: "request", facts: { header: () => "acme" } });
  expect([parent.boundary, labels.tenant]).toEqual(["process", "acme"]);
});
