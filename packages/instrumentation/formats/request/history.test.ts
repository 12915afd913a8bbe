import { expect, test } from "vitest";
import { readReply, readRequest, URLS } from "../../../../test/support/wire.ts";

const system = (content) => ({ role: "system", content });
const user = (content) => ({ role: "user", content });
const model = (content) => ({ role: "assistant", content });
const calls = (id) => ({
  role: "assistant",
  tool_calls: [{ id, function: { name: "read", arguments: "{}" } }],
});
const result = (id) => ({ role: "tool", tool_call_id: id, content: "done" });
const chat = (...messages) => readRequest(URLS.chat, { model: "gpt-4o", messages });

/** The names under which a turn is remembered once it has this reply. */
function namesOf(request, body) {
  const { id, toolCalls } = readReply(request, body);
  return [
    request.key,
    ...request.links(
      id,
      toolCalls.map((call) => call.id),
    ),
  ];
}
const answered = (request, message = model("Yes")) => namesOf(request, { choices: [{ message }] });
const follows = (request, names) => [...request.continues()].some((name) => names.includes(name));

test("a loop with no tools is linked by its turns, even as its system prompt changes", () => {
  const names = answered(chat(system("It is 9:00"), user("Go")));
  expect(follows(chat(system("It is 9:00"), user("Go"), model("Action: a"), user("Seen: b")), names)).toBe(
    true,
  );
  expect(follows(chat(system("It is 9:01"), user("Go"), model("Action: a"), user("Seen: b")), names)).toBe(
    true,
  );
});

test("a loop that writes the start of each reply is linked by its turns", () => {
  const first = () => chat(user("Go"), model("Thought:"));
  const names = answered(first());
  expect(follows(chat(user("Go"), model("Thought: a"), user("Seen: b"), model("Thought:")), names)).toBe(
    true,
  );
  expect(follows(first(), names)).toBe(false);
});

test.each(["call_1", "call_Ab3dEf6hIj9kLm2nOp5qRs8t"])("the id %s links a trimmed history", (id) => {
  const names = answered(chat(user("Go"), model("On it"), user("Go on")), calls(id));
  expect(follows(chat(system("Summary so far"), calls(id), result(id)), names)).toBe(true);
});

test("where ids recur, each job finds its own turn first", () => {
  const [own, other] = ["A", "B"].map((job) => answered(chat(user(job)), calls("call_0")));
  const [surest] = chat(user("A"), calls("call_0"), result("call_0")).continues();
  expect([own.includes(surest), other.includes(surest)]).toEqual([true, false]);
});

test.each([10, 2000, 100_000])("jobs that differ in one character of %i are apart", (length) => {
  const prompt = (job) => `${"a ".repeat(length / 2)}${job}${" b".repeat(length / 2)}`;
  const next = chat(user(prompt(1)), model("Yes"), user("Go on"));
  expect([1, 2].map((job) => follows(next, answered(chat(user(prompt(job))))))).toEqual([true, false]);
});

test("examples in a first turn continue nothing", () => {
  const job = (task) =>
    chat(system("Sort"), user("a"), model("1"), user("b"), calls("call_1"), result("call_1"), user(task));
  expect(follows(job("d"), answered(job("c"), calls("call_1")))).toBe(false);
});

test("a cache marker may move", () => {
  const marked = (text) => user([{ type: "text", text, cache_control: { type: "ephemeral", ttl: "1h" } }]);
  const claude = (...messages) => readRequest(URLS.anthropic, { model: "claude-sonnet-4-5", messages });
  expect([...claude(user("Go"), model("Yes"), marked("Go on")).continues()]).toContain(
    claude(marked("Go")).key,
  );
});

test("Responses are linked by a response, a conversation or their items", () => {
  const respond = (body) => readRequest(URLS.responses, { model: "gpt-5", ...body });
  const names = namesOf(respond({ input: "Go", conversation: "conv_1" }), { id: "resp_1" });
  expect(follows(respond({ input: "More", previous_response_id: "resp_1" }), names)).toBe(true);
  expect(follows(respond({ input: "More", conversation: { id: "conv_1" } }), names)).toBe(true);
  expect(follows(respond({ input: "More", previous_response_id: "resp_2" }), names)).toBe(false);
  const items = [
    user("Go"),
    { type: "reasoning" },
    { type: "function_call", call_id: "c" },
    { type: "function_call_output", call_id: "c", output: "7" },
  ];
  expect([...respond({ input: items }).continues()]).toContain(respond({ input: "Go" }).key);
  expect(respond({ input: items }).toolResults()).toEqual([
    { id: "c", name: "", result: "7", failed: false },
  ]);
});

test("only the results after the last reply are read", () => {
  const answer = (response) => ({ role: "user", parts: [{ functionResponse: { name: "read", response } }] });
  const contents = [answer({ output: 1 }), { role: "model", parts: [] }, answer({ error: "gone" })];
  expect(readRequest(URLS.gemini, { contents }).toolResults()).toEqual([
    { id: "", name: "read", result: { error: "gone" }, failed: true },
  ]);
});
