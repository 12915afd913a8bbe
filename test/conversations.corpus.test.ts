import { beforeAll, expect, test } from "vitest";
import { Runledger } from "../packages/instrumentation/register.ts";
import { corpusRows } from "./support/corpus.ts";
import { manualClock, runsOf } from "./support/joining.ts";
import { readReply, readRequest } from "./support/wire.ts";

const exchanges = corpusRows("exchanges.jsonl.gz").map((row) => ({
  ...row,
  url: row.url.split("#")[0],
  recording: row.source.split("#")[0],
  body: JSON.stringify(row.request),
  bytes: Buffer.from(row.response, row.base64 ? "base64" : "utf8"),
}));

// All in one process, with one key, and with every run left open.
beforeAll(async () => {
  const runledger = new Runledger({ clock: manualClock(), env: {} });
  runledger.register({});
  const runs = runsOf(runledger.runtime);
  for (const exchange of exchanges) {
    const { url, body, bytes, status, contentType } = exchange;
    const send = runledger.wrapFetch(async () => {
      exchange.run = runs.find((run) => run.inFlight.calls.size > 0);
      return new Response(bytes, { status, headers: { "content-type": contentType } });
    });
    await (await send(url, { method: "POST", body })).arrayBuffer();
  }
});

const shortName = (source) => source.split("/").at(-1);

test("no two recordings are joined, unless one reads as the next turn of the other", () => {
  const first = new Map();
  const joined = exchanges.flatMap(({ run, recording, source }) => {
    if (!first.has(run)) first.set(run, recording);
    return first.get(run) === recording ? [] : shortName(source);
  });
  // It has the whole history and the very tool calls of another, as that one's next turn would.
  expect(joined).toEqual(["test_tool_events_no_content.yaml#0"]);
});

const itemsOf = ({ messages, contents, input }) => [messages ?? contents ?? input].flat();

/** Judged without the matching's own rules: it repeats the earlier request and adds a reply, or names that reply. */
function follows(later, earlier) {
  if (earlier.status !== 200 || later.recording !== earlier.recording) return false;
  const { id, toolCalls, error } = readReply(readRequest(earlier.url, earlier.body), earlier.bytes, earlier);
  if (error) return false;
  if ([id, ...toolCalls.map((call) => call.id)].some((each) => each.length > 8 && later.body.includes(each)))
    return true;
  const [before, after] = [itemsOf(earlier.request), itemsOf(later.request)];
  const reply = after[before.length];
  return (
    JSON.stringify(after.slice(0, before.length)) === JSON.stringify(before) &&
    /^(assistant|model|reasoning|function_call)$/.test(reply?.role ?? reply?.type)
  );
}

test("the turns of one recorded conversation are joined", () => {
  const turns = exchanges
    .map((later, index) => ({
      later,
      earlier: exchanges.slice(0, index).filter((each) => follows(later, each)),
    }))
    .filter(({ earlier }) => earlier.length > 0);
  const apart = turns.filter(({ later, earlier }) => !earlier.some(({ run }) => run === later.run));
  expect(turns.length).toBeGreaterThan(200);
  expect(apart.map(({ later }) => shortName(later.source))).toEqual([
    // It leaves a stored conversation on purpose, with a reply of one word.
    "test_openai_conversation_id_auto_respects_pydantic_ai_conversation_id.yaml#2",
    // The app has put words of its own in place of the reply.
    "test_openai_responses_thinking_with_modified_history.yaml#2",
  ]);
});
