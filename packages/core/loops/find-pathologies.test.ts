import { describe, expect, it } from "vitest";
import { canonicalText } from "../canonical-text.ts";
import { noTokens } from "../usage.ts";
import { fanOutOf, findPathologies } from "./index.ts";
import { LoopWatch } from "./loop-watch.ts";

const model = (more = {}) => ({ type: "model", name: "gpt-4o", cost: 1e7, ...more });
const tool = (name, args = "a", result = "r", more = {}) => ({ type: "tool", name, args, result, ...more });
const failed = (name, args = "a", more = {}) => tool(name, args, "", { outcome: "error", ...more });
const times = (count, make) => Array.from({ length: count }, (_, n) => make(n)).flat();
const inTurn = (steps) =>
  steps.map((step, at) => ({
    ...{ kind: "generation", attempt: 1, startMs: at * 100, durationMs: 90, outcome: "ok", cost: 0 },
    ...{ basis: "measured", tokens: noTokens(), held: 0, worker: -1, args: "", result: "", ...step },
  }));
const workersOf = (count, more = () => ({})) =>
  times(count, (n) => ({ name: "reader", parent: -1, startMs: 0, durationMs: 1e4, ...more(n) }));
const find = (steps, { workers = [], status = "ok", baseline, expects } = {}) =>
  findPathologies({ steps: inTurn(steps), workers, status }, baseline, expects);
const kinds = (...args) => find(...args).map((finding) => finding.kind);
const usual = { runs: 50, steps: 6, inputPerCall: 1000, fanOut: 3, workers: 3 };

describe("retry_storm", () => {
  it("names the tool, its steps and the model calls that asked for it", () => {
    expect(find(times(6, () => [model(), failed("fetch_page")]))).toEqual([
      {
        kind: "retry_storm",
        subject: "fetch_page",
        steps: times(12, (n) => n),
        cost: 6e7,
        message: "fetch_page failed 6 times and was tried again and again, at a cost of $0.06.",
      },
    ]);
  });

  it("counts re-asks with new arguments, also across a lucky call", () => {
    const asks = times(9, (n) => [model(), n === 4 ? tool("sql", "fine") : failed("sql", `q${n}`)]);
    expect(kinds(asks)).toEqual(["retry_storm"]);
    expect(kinds(asks.slice(0, -2))).toEqual([]);
  });

  it("finds a model that keeps failing, even on a clock of whole milliseconds", () => {
    const tries = times(5, (n) => model({ outcome: "error", attempt: n + 1, startMs: 7, durationMs: 0.2 }));
    expect(find(tries)).toMatchObject([{ kind: "retry_storm", subject: "gpt-4o" }]);
  });

  it("finds one call that always fails in batches that otherwise work", () => {
    const batch = (n) => [tool("get", `page${n}`, `${n}`), failed("get", "dead")];
    const steps = times(5, (n) => batch(n).map((step) => ({ ...step, startMs: n * 100 })));
    expect(find(steps)).toMatchObject([{ kind: "retry_storm", steps: [1, 3, 5, 7, 9] }]);
  });

  it.each([
    [
      "a 429 before each of many calls",
      times(30, () => [model({ outcome: "error" }), model({ attempt: 2 })]),
    ],
    ["three failures and then success", [...times(3, () => failed("get")), tool("get")]],
    ["parallel calls that fail once each", times(40, (n) => failed("get", `${n}`, { startMs: n / 10 }))],
    ["parallel model calls that fail once each", times(40, () => model({ outcome: "error", startMs: 0 }))],
    ["refused calls", times(20, () => tool("get", "a", "", { outcome: "refused" }))],
    [
      "a test that fails anew after each edit",
      times(7, (n) => [tool("sh", `edit${n}`), failed("sh", "test", { result: `${n}` })]),
    ],
  ])("passes %s", (_, steps) => expect(kinds(steps)).toEqual([]));
});

describe("repeated_call and cycle", () => {
  it("takes arguments with their keys in another order for the same call", () => {
    const spellings = ['{"a":1,"b":2}', '{ "b": 2, "a": 1 }'].map(canonicalText);
    const steps = times(6, (n) => [model(), tool("search", spellings[n % 2])]);
    expect(find(steps)).toMatchObject([{ kind: "repeated_call", subject: "search", cost: 6e7 }]);
  });

  it("finds read, edit and test going round, as one finding however long it lasts", () => {
    const round = () => ["read", "edit", "test"].flatMap((name) => [model(), tool(name)]);
    expect(kinds(times(2, round))).toEqual([]);
    expect(kinds(times(3, round))).toEqual(["cycle"]);
    const [finding, ...others] = find(times(20, round));
    expect(others).toEqual([]);
    expect(finding.message).toMatch(/^55 calls of edit, read, test /);
  });

  it("takes two calls that alternate for a cycle alone, and one call among fresh ones for a check", () => {
    expect(kinds(times(12, () => [tool("open"), tool("close")]))).toEqual(["cycle"]);
    expect(kinds(times(12, (n) => [tool("open"), tool("read", `${n}`)]))).toEqual([]);
  });

  it("finds a long cycle", () => {
    expect(kinds(times(60, (n) => tool("open", `${n % 20}`)))).toEqual(["cycle"]);
  });

  it.each([
    ["polling whose result changes", times(8, (n) => tool("status", "job", `${n}`))],
    ["polling that moves on every third time", times(30, (n) => tool("status", "job", `${(n / 3) | 0}`))],
    ["unknown results", times(20, () => tool("status", "job", ""))],
    ["unknown arguments", times(20, () => tool("send", "", "sent"))],
    ["writes that all answer alike", times(20, (n) => tool("send", `${n}`, "sent"))],
    ["model calls without fingerprints", times(50, () => model())],
  ])("passes %s", (_, steps) => expect(kinds(steps)).toEqual([]));

  it("follows each worker through the others' steps", () => {
    const busy = (n) => times(12, (k) => tool("read", `${n} ${k}`, "r", { worker: 1 }));
    const steps = times(5, (n) => [tool("search", "a", "r", { worker: 0 }), ...busy(n)]);
    expect(find(steps, { workers: workersOf(2) })).toMatchObject([
      { kind: "repeated_call", subject: "search" },
    ]);
  });
});

describe("reflection_loop", () => {
  const reflect = (more = {}) => model({ kind: "reflection", ...more });

  it.each([
    ["back to back", times(5, () => reflect())],
    ["between drafts", times(5, () => [model(), reflect()])],
    ["by a new critic each time", times(5, (n) => [model(), reflect({ worker: n })])],
    ["by a tool", times(5, (n) => [model(), tool("critique", `${n}`, `${n}`, { kind: "reflection" })])],
  ])("finds passes %s", (_, steps) => {
    expect(kinds(steps, { workers: workersOf(5) })).toEqual(["reflection_loop"]);
  });

  it.each([
    ["four passes", times(4, () => [model(), reflect()])],
    ["reflection on each new result", times(12, (n) => [tool("search", `${n}`, `${n}`), reflect()])],
    ["a panel of critics", times(8, (n) => reflect({ worker: n, startMs: 0 }))],
    ["workers that each reflect once", times(8, (n) => [model({ worker: n }), reflect({ worker: n })])],
    [
      "one critic using tools",
      times(6, (n) => [reflect(), tool("look", `${n}`, "r", { kind: "reflection" })]),
    ],
  ])("passes %s", (_, steps) => expect(kinds(steps, { workers: workersOf(8) })).toEqual([]));
});

describe("siblings", () => {
  const workers = workersOf(4);

  it("finds the same fetch, and charges only the copies", () => {
    const steps = times(4, (worker) => tool("fetch", "url", "page", { worker, cost: 5 }));
    expect(find(steps, { workers })).toMatchObject([{ kind: "duplicate_work", steps: [1, 2, 3], cost: 15 }]);
    expect(kinds(steps, { workers: workersOf(4, (n) => ({ parent: n - 1 })) })).toEqual([]);
  });

  it("flags a pair of workers only when the copy or the failure is all that they did", () => {
    const pair = (make) => times(2, (worker) => make("fetch", "url", { worker }));
    const copies = pair((name, args, more) => tool(name, args, "page", more));
    const other = tool("fetch", "other", "page", { worker: 2 });
    expect(kinds(copies, { workers })).toEqual(["duplicate_work"]);
    expect(kinds(pair(failed), { workers })).toEqual(["shared_failure"]);
    expect(kinds([...copies, other], { workers })).toEqual([]);
    expect(kinds([...pair(failed), other], { workers })).toEqual([]);
  });

  it("finds one dependency that fails for all, unless a single retry mends it", () => {
    const down = times(4, (worker) => failed("db", `${worker}`, { worker }));
    expect(find(down, { workers })).toMatchObject([{ kind: "shared_failure", subject: "db" }]);
    const mended = times(4, (worker) => tool("db", `${worker}`, "r", { worker }));
    expect(kinds([...down, ...mended], { workers })).toEqual([]);
  });
});

describe("against the class's baseline", () => {
  const each = (count) => times(count, (worker) => model({ worker }));
  const baseline = { ...usual, steps: 40 };

  it("finds width only where it is unusual", () => {
    const workers = workersOf(20);
    expect(find(each(20), { workers, baseline })).toMatchObject([
      { kind: "fan_out", subject: "reader", cost: 2e8 },
    ]);
    expect(kinds(each(20), { workers, baseline: { ...baseline, fanOut: 18, workers: 18 } })).toEqual([]);
    expect(kinds(each(20), { workers, baseline: { ...baseline, runs: 3 } })).toEqual([]);
    expect(kinds(each(20), { workers })).toEqual([]);
  });

  it("finds a usual width multiplied through levels", () => {
    const workers = workersOf(39, (n) => ({ parent: Math.floor(n / 3) - 1 }));
    expect(fanOutOf([], workers)).toBe(3);
    expect(find(each(39), { workers, baseline })).toMatchObject([{ kind: "fan_out", cost: 39e7 }]);
  });

  it("finds many workers that queue for a few places", () => {
    const workers = workersOf(30, (n) => ({ startMs: Math.floor(n / 3) * 1e4 }));
    const [{ message }] = find(each(30), { workers, baseline });
    expect(message).toMatch(/^The run started workers, 30 in all where 3 is usual/);
  });

  it("finds input per call, cached or not", () => {
    const reading = (cacheRead) =>
      times(4, () => model({ tokens: { ...noTokens(), input: 500, cacheRead } }));
    expect(kinds(reading(9000), { baseline })).toEqual(["context_growth"]);
    expect(kinds(reading(1500), { baseline })).toEqual([]);
  });

  it("finds too many steps, also in an open run", () => {
    const turns = (count) => times(count, (n) => [model(), tool("search", `${n}`, `${n}`)]);
    expect(find(turns(15), { baseline: usual, status: "open" })).toMatchObject([
      { kind: "step_outlier", subject: "search", cost: 12e7 },
    ]);
    expect(kinds(turns(8), { baseline: usual })).toEqual([]);
  });
});

it("finds an answer without the verification that the class calls for", () => {
  const expects = { verification: true };
  const refused = model({ kind: "verification", outcome: "refused", cost: 0 });
  expect(kinds([model(), refused], { expects })).toEqual(["verification_starved"]);
  expect(kinds([model(), model({ kind: "verification" })], { expects })).toEqual([]);
  expect(kinds([model()], { expects, status: "open" })).toEqual([]);
  expect(kinds([model()])).toEqual([]);
});

it("measures fan-out per parent, and not for calls that merely touch", () => {
  const at = (startMs, more = {}) => tool("get", "a", "r", { startMs, durationMs: 10, ...more });
  expect(fanOutOf(inTurn([model()]), [])).toBe(0);
  expect(fanOutOf(inTurn([at(0), at(10), at(20)]), [])).toBe(1);
  expect(fanOutOf(inTurn([at(0), at(1), at(2, { outcome: "refused" }), at(9), at(11)]), [])).toBe(3);
  expect(fanOutOf(inTurn(times(6, (n) => at(0, { worker: n % 2 }))), workersOf(2))).toBe(3);
});

it("tells a live run once, at the step where the loop is clear, and keeps collecting", () => {
  const watch = new LoopWatch();
  const fired = inTurn(times(9, () => tool("search"))).map((step, index) => watch.see(step, index));
  expect(fired.flatMap((finding, index) => (finding ? [index] : []))).toEqual([4]);
  expect(watch.findings()).toMatchObject([{ kind: "repeated_call", steps: times(9, (n) => n) }]);
});
