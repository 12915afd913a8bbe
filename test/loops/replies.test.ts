import { once } from "node:events";
import { describe, expect, test } from "vitest";
import { seeded } from "../support/spans.ts";
import { agent as agentSpan, chat as chatSpan, span } from "../support/trace.ts";
import { ownRuntime } from "../unharmed/own-runtime.ts";
import { chat, delta, event, rawProvider, streamEnd, write } from "../unharmed/raw-provider.ts";
import { times } from "./tool-cases.ts";
import { kindsOf, processed, watchedAgent } from "./watched-agent.ts";

// A case whose name starts with a repository and a number retells the public report that it names.

const user = (content) => ({ role: "user", content });
const assistant = (content) => ({ role: "assistant", content });
const HISTORY = [user(times(900, (n) => `Fact ${n}.`).join(" ")), assistant("I have read them.")];
const COMPACT = user("Summarize this conversation so far.");
const APOLOGY = "I am sorry about that. I will now look into the problem again and put it right.";

/** Each gives the messages of call `n`, from the messages and the reply of the call before. */
const goesOn = (say) => (n, messages, reply) =>
  n === 0 ? [user("Begin.")] : [...messages, assistant(reply), user(say(n))];
const compacts = (n) => [...HISTORY, user(`Note ${n}.`), assistant("Noted."), COMPACT];

async function converse(loops, { ask, answer, pause = 0, calls = 60 }) {
  const agent = await watchedAgent({ loops }, ({ index }) => answer(index));
  const result = await agent.run(async () => {
    let [messages, reply] = [[], ""];
    for (let n = 0; n < calls; n++) {
      messages = ask(n, messages, reply);
      reply = (await agent.openai.chat.completions.create({ model: "gpt-4o", messages })).choices[0].message
        .content;
      agent.wait(pause);
    }
  });
  const { requests } = agent.provider;
  const foreign = requests.map(({ body, tokens }, n) =>
    span(
      `a/m${n}`,
      [n * (pause + 10), n * (pause + 10) + 9],
      chatSpan(tokens.input + tokens.cacheRead, tokens.output, {
        "gen_ai.input.messages": JSON.stringify(body.messages),
        "gen_ai.output.messages": JSON.stringify([assistant(answer(n))]),
      }),
    ),
  );
  const found = [agent.spans, [span("a", [0, 1e8], agentSpan("talker")), ...foreign]].map((spans) =>
    kindsOf(processed(spans)),
  );
  return { ...result, sent: requests.length, found };
}

describe("loops with no tools", () => {
  const sameSummary = { ask: () => [...HISTORY, COMPACT], answer: () => "You listed facts." };

  test.each([
    ["the same summary request, answered 60 times", "repeated_reply", sameSummary],
    [
      "the same, in new words each time",
      "stalled_compaction",
      { ...sameSummary, answer: (n) => `Version ${n} of it.` },
    ],
    [
      "anomalyco/opencode 27924: compaction that frees nothing",
      "stalled_compaction",
      { ask: compacts, answer: (n) => `Summary ${n}.` },
    ],
    [
      "agent0ai/agent-zero 1056: told that it repeats itself, a model repeats itself",
      "repeated_reply",
      { ask: goesOn(() => "You said that already."), answer: () => APOLOGY },
    ],
    [
      "one reply to nudges that differ",
      "repeated_reply",
      { ask: goesOn((n) => `Go on, round ${n}.`), answer: () => APOLOGY },
    ],
    [
      "SamuelSchmidgall/AgentLaboratory 82: a dialogue goes round",
      "repeated_reply",
      {
        ask: goesOn((n) => ["Shall we?", "Agreed."][n % 2]),
        answer: (n) => `${APOLOGY} ${["Ready?", "Good."][n % 2]}`,
      },
    ],
  ])("stops %s", async (_, kind, talk) => {
    const { exceeded, sent, found } = await converse("stop", talk);
    expect([exceeded, found]).toEqual([`loops.${kind}`, [[kind], [kind]]]);
    expect(sent).toBeLessThanOrEqual(12);
  });

  test.each([
    [
      "60 documents, each summarised",
      { ask: (n) => [user(`Summarize: report ${n}`)], answer: (n) => `About ${n}.` },
    ],
    [
      "60 documents with one verdict",
      {
        ask: (n) => [user(`Is mail ${n} spam? ${"Buy. ".repeat(n && 20 + ((n * 7) % 50))}`)],
        answer: () => APOLOGY,
      },
    ],
    [
      "the same, with one closing question",
      { ask: (n) => [user(`Mail ${n}`), assistant("Read."), user("Spam?")], answer: () => "No." },
    ],
    ["a vote of five samples", { ...sameSummary, calls: 5 }],
    [
      "one prompt for 60 different ideas",
      { ask: () => [user("An idea, please.")], answer: (n) => `Idea ${n}.` },
    ],
    [
      "a long story, continued",
      { ask: goesOn(() => "Continue."), answer: (n) => `Chapter ${n}. ${APOLOGY}` },
    ],
    ["a user who dictates a list", { ask: goesOn((n) => `Add item ${n}.`), answer: () => "Noted." }],
    [
      "a check every ten minutes",
      { ask: () => [user("Anything new?")], answer: () => "No.", pause: 600_000 },
    ],
    [
      "compaction that works",
      {
        ask: (n, _, reply) => (n % 2 ? [user(`${reply} Go on.`)] : compacts(n)),
        answer: (n) => `Step ${n}.`,
      },
    ],
    [
      "HKUDS/DeepCode 177: a few turns of thought with no tool",
      { ask: goesOn(() => "No tool was called."), answer: (n) => `Thought ${n}.`, calls: 9 },
    ],
  ])("leaves alone %s", async (_, talk) => {
    expect(await converse("stop", talk)).toMatchObject({ status: "ok", found: [[], []] });
  });

  test("under loops: answer, a run that goes on looping is stopped", async () => {
    expect(await converse("answer", sameSummary)).toMatchObject({
      exceeded: "loops.repeated_reply",
      sent: 11,
    });
  });
});

describe("repetition in one streamed reply", () => {
  const SENTENCE = "Let me look at the schema once more. ";
  const random = seeded(4);
  const thinking = (text) => event({ id: "c1", choices: [{ index: 0, delta: { reasoning_content: text } }] });

  /** With `endless`, the provider never finishes, so the test passes only if Runledger hangs up. */
  async function stream(defaults, events, endless = false) {
    let closed: Promise<unknown>;
    const provider = await rawProvider(async (body, response) => {
      closed = once(response, "close");
      response.writeHead(200, { "content-type": "text/event-stream" });
      for (let at = 0; at < events.length && !response.destroyed; at += 20)
        await write(response, events.slice(at, at + 20).join(""));
      if (!endless) response.end(streamEnd(body));
    });
    const { post, withRun } = ownRuntime({ defaults });
    const result = await withRun({}, async () => (await post(provider.url, chat({ stream: true }))).text());
    await closed;
    return result;
  }

  test.each([
    ["a sentence 2,000 times", times(2000, () => delta(SENTENCE))],
    ["anomalyco/opencode 44962: a sentence in the reasoning", times(2000, () => thinking(SENTENCE))],
    ["google-gemini/gemini-cli 5813: two letters without end", times(2000, () => delta("ny".repeat(5)))],
    [
      "MiaAI-Lab/DeepSeek-v4-Flash-DSpark-2x-DGX-Spark 237: a few announcements in any order",
      times(4000, () =>
        delta(
          ["I shall stop the job now.\n", "Stopping it at once.\n", "Time to clean up here.\n"][
            Math.floor(random() * 3)
          ],
        ),
      ),
    ],
    ["blank lines without end", times(2000, () => delta("\n".repeat(30)))],
  ])("cuts off %s", async (_, events) => {
    const { status, exceeded, trajectory } = await stream({ loops: "stop" }, events, true);
    expect([status, exceeded]).toEqual(["exhausted", "loops.runaway_reply"]);
    expect(trajectory).toMatchObject([{ basis: "estimated", usd: expect.toSatisfy((usd) => usd > 0) }]);
  });

  test.each([
    ["2,000 different sentences", times(2000, (n) => `Line ${n}: ${SENTENCE}`)],
    ["a line that was asked for 100 times", times(100, () => SENTENCE)],
    ["a grid of zeros", times(64, () => `[${"0, ".repeat(64)}],\n`)],
    ["one file, shown three times", times(3, () => times(300, (n) => `let v${n} = read();\n`))],
    [
      "XiaomiMiMo/MiMo-Code 1574: a long table",
      times(900, (n) => `| host-${n} | up | none | none | none | none |\n`),
    ],
    [
      "Avarok-Cybersecurity/atlas 393: a list of addresses",
      times(999, (n) => `- **10.0.${n >> 8}.${n & 255}** is up\n`),
    ],
    [
      "google-gemini/gemini-cli 6893: boxes and rules",
      times(200, (n) => `╭${"─".repeat(120)}╮\nPart ${n}\n`),
    ],
    ["google-gemini/gemini-cli 28877: padding", times(200, (n) => `${" ".repeat(300)}cell ${n}`)],
    [
      "google-gemini/gemini-cli 5144: functions that are all alike",
      times(500, (n) => `def f${n}():\n    print("${SENTENCE}")\n\n`),
    ],
  ])("leaves alone %s", async (_, pieces) => {
    const { status, value } = await stream({ loops: "stop" }, pieces.map(delta));
    expect([status, value.endsWith("[DONE]\n\n")]).toEqual(["ok", true]);
  });

  test.each([{}, { loops: "stop", mode: "shadow" }])(
    "under %j it is flagged and runs to its end",
    async (defaults) => {
      const text = SENTENCE.repeat(900);
      const agent = await watchedAgent(defaults, () => ({ text, chunks: 200 }));
      const { value } = await agent.run(() => agent.openai.chat.completions.stream(chat()).finalContent());
      expect(value).toBe(text);
      expect(processed(agent.spans).pathologies).toMatchObject([{ kind: "runaway_reply", steps: [0] }]);
      const foreign = span(
        "m",
        [0, 1],
        chatSpan(9, 9000, { "gen_ai.output.messages": JSON.stringify([assistant(text)]) }),
      );
      expect(kindsOf(processed([foreign]))).toEqual(["runaway_reply"]);
    },
  );
});
