import fc from "fast-check";
import { describe, expect, test } from "vitest";
import {
  Account,
  admitModel,
  admitTool,
  DIMENSIONS,
  definePolicy,
  estimateDecides,
  estimateUsage,
  Ledger,
  limitOn,
  noTokens,
  settleModel,
  TOOL_CALLS,
  toNanos,
  USD,
} from "../index.ts";

const policy = definePolicy({
  models: {
    dear: { input: 3, cacheRead: 0.3, output: 15, maxOutputTokens: 64_000 },
    cheap: { input: 1, output: 5, maxOutputTokens: 64_000 },
  },
});

const open = (settings, parent?, now = 0) =>
  new Ledger({ policy: policy.forClass("test", settings), now, parent });

function call(changes = {}) {
  const on = (model) => ({
    inputTokens: 1000,
    maxOutputTokens: undefined,
    outputLimit: 64_000,
    leastOutputTokens: 1,
    choices: 1,
    reasons: false,
    exposure: {},
    tools: [],
    retry: false,
    ...changes,
    cachedTokens: model === "dear" ? (changes.cachedTokens ?? 0) : 0,
    model,
    price: policy.prices.find({ model, provider: "", at: 0 }),
  });
  return { ...on("dear"), on };
}

const generation = { kind: "generation" };
const alone = { now: 0, mayWait: true, contenders: 1 };

function spend(ledger, usd) {
  const { hold } = admitTool(
    ledger,
    { kind: "tool" },
    { name: "spend", price: toNanos(usd), inReply: true },
    alone,
  );
  hold.settle(hold.amount);
}

function settle(ledger, place, admission, share, now = 0) {
  const { call, outputTokens } = admission;
  const tokens = {
    ...noTokens(),
    input: Math.floor(call.inputTokens * share),
    output: Math.floor(outputTokens * call.choices * share),
  };
  const result = {
    cost: call.price.cost({ tokens }).total,
    tokens,
    answered: true,
    measured: true,
    cut: false,
    toolCalls: 0,
    durationMs: 0,
  };
  settleModel(ledger, place, admission, result, now);
}

/** Settles a call whose usage never came. */
function stop(ledger, place, admission, now = 0) {
  const usage = estimateUsage(admission);
  const { tokens } = usage;
  const cost = admission.call.price.cost(usage).total;
  const result = { cost, tokens, mostOutput: Infinity, answered: false, measured: false, cut: false };
  settleModel(ledger, place, admission, { ...result, toolCalls: 0, durationMs: 0 }, now);
  return cost;
}

describe("a call whose usage never comes", () => {
  const capped = call({ maxOutputTokens: 40_000 });
  const pool = (role) => new Account({ role, limit: limitOn(USD, toNanos(5)) });

  test("is charged an estimate, and stays held by its run, those above it and its id, but not by a limit", () => {
    const [byId, limit] = [pool("pool"), pool("limit")];
    const parent = open({ ceilings: { usd: 5 } });
    const ledger = new Ledger({ policy: parent.policy, now: 0, parent, pools: () => [byId, limit] });
    const admission = admitModel(ledger, generation, capped, alone);
    const cost = stop(ledger, generation, admission);
    const accounts = [ledger.account, parent.account, byId, limit];
    expect(cost).toBeLessThan(toNanos(0.011));
    expect(accounts.map(({ spent }) => spent[USD])).toEqual(Array(4).fill(cost));
    expect(accounts.map((account) => toNanos(5) - account.room(USD))).toEqual([
      ...Array(3).fill(toNanos(0.603)),
      cost,
    ]);

    const count = {
      cost: 7,
      tokens: noTokens(),
      answered: true,
      measured: true,
      toolCalls: 0,
      durationMs: 0,
    };
    settleModel(ledger, generation, admission, count, 0);
    expect(accounts.map((account) => toNanos(5) - account.room(USD))).toEqual([7, 7, 7, 7]);
  });

  test("is not waited for, and a refusal names it", () => {
    const ledger = open({ ceilings: { usd: 0.7 } });
    stop(ledger, generation, admitModel(ledger, generation, capped, alone));
    expect(admitModel(ledger, generation, call({ inputTokens: 50_000 }), alone)).toMatchObject({
      type: "refuse",
      cause: expect.stringMatching(/\$0.0107 is spent and \$0.592 is held .*estimated calls/),
    });
  });
});

describe("calls with unseen input", () => {
  const price = policy.prices.find({ model: "gpt-5", provider: "openai", at: Date.parse("2027-01-01") });
  const unseen = { ...call({ maxOutputTokens: 1000, unseenInput: true }), price };
  const verdicts = (usd, calls) => {
    const ledger = open({ ceilings: { usd }, keepBack: false });
    return calls.map((each) => admitModel(ledger, generation, each, alone).type);
  };

  test("go out together as far as the ceiling covers a full context for each", () => {
    expect(verdicts(1.6, Array(4).fill(unseen))).toEqual(["admit", "admit", "admit", "wait"]);
  });

  test("go one at a time where it covers none, and hold up no other call", () => {
    expect(verdicts(0.2, [unseen, unseen, call({ maxOutputTokens: 100 })])).toEqual([
      "admit",
      "wait",
      "admit",
    ]);
  });
});

test.each([
  ["a roomy ceiling", { ceilings: { usd: 5 } }, false],
  ["a ceiling that only the estimate passes", { ceilings: { usd: 0.25 } }, true],
  ["a ceiling that no count could meet", { ceilings: { usd: 0.01 } }, false],
  ["shadow mode", { mode: "shadow", ceilings: { usd: 0.25 } }, false],
])("whether input is worth counting under %s", (_name, settings, worth) => {
  const large = call({ inputTokens: 100_000, countedTokens: 0, maxOutputTokens: 1000 });
  expect(estimateDecides(open(settings), generation, large, 0)).toBe(worth);
});

describe("admission", () => {
  test("with $0.25 of $5 left, two holds of $0.09 go out and the third waits", () => {
    const ledger = open({ ceilings: { usd: 5 }, keepBack: false });
    spend(ledger, 4.75);
    const nineCents = call({ inputTokens: 0, maxOutputTokens: 6000 });
    const verdicts = [1, 2, 3, 4].map(() => admitModel(ledger, generation, nineCents, alone).type);
    expect(verdicts).toEqual(["admit", "admit", "wait", "wait"]);
  });

  test("a step never waits on a tool's hold", () => {
    const ledger = open({ ceilings: { usd: 1 } });
    admitTool(ledger, { kind: "tool" }, { name: "agent", price: toNanos(1) }, alone);
    expect(admitModel(ledger, generation, call(), alone)).toMatchObject({ type: "refuse", ceiling: "usd" });
  });

  test("a hold settles once", () => {
    const ledger = open({ ceilings: { usd: 1 } });
    const { hold } = admitTool(ledger, { kind: "tool" }, { name: "a", price: 7 }, alone);
    hold.settle(hold.amount);
    hold.settle(hold.amount);
    hold.release();
    expect([ledger.account.spent[USD], ledger.account.room(USD)]).toEqual([7, toNanos(1) - 7]);
  });

  test("usage past the hold is booked in full, as an overrun", () => {
    const ledger = open({ ceilings: { usd: 1 } });
    settle(ledger, generation, admitModel(ledger, generation, call({ maxOutputTokens: 1000 }), alone), 100);
    expect(ledger.account.spent[USD]).toBe(toNanos(1.8));
    expect(ledger.outcome.reasons).toEqual(["overrun"]);
  });

  test("a step that fits only by using the room kept back is sent with tools off", () => {
    const ledger = open({ ceilings: { usd: 1 } });
    const withTools = call({ inputTokens: 30_000, tools: ["search"] });
    spend(ledger, 0.5);
    const roomy = admitModel(ledger, generation, withTools, alone);
    roomy.hold.release();
    spend(ledger, 0.35);
    expect([roomy.toolsOff, admitModel(ledger, generation, withTools, alone).toolsOff]).toEqual([
      false,
      true,
    ]);
  });

  test("a lone call without tools is not cut short to keep room for another", () => {
    const large = call({ inputTokens: 100_000, maxOutputTokens: 16_000 });
    expect(admitModel(open({ ceilings: { usd: 0.7 } }), generation, large, alone).outputTokens).toBe(16_000);
  });

  test("a run in shadow mode is still held to an enforcing parent", () => {
    const parent = open({ ceilings: { usd: 1 } });
    const child = open({ mode: "shadow", ceilings: { usd: 0.001 } }, parent);
    expect(admitModel(child, generation, call({ maxOutputTokens: 1000 }), alone)).toMatchObject({
      type: "admit",
      shadow: "usd",
    });
    expect(admitModel(child, generation, call({ inputTokens: 1e6 }), alone).type).toBe("refuse");
  });

  test.each([
    [100_000, "dear"],
    [0, "cheap"],
  ])("with %d of 100,000 tokens cached the cheaper-model rung picks %s", (cachedTokens, model) => {
    const ledger = open({ ceilings: { usd: 100 }, ladder: { model: "cheap" } });
    spend(ledger, 90);
    expect(
      admitModel(ledger, generation, call({ inputTokens: 100_000, cachedTokens }), alone).call.model,
    ).toBe(model);
  });

  test("a decaying kind's rounds taper", () => {
    const ledger = open({ ceilings: { usd: 1 }, decay: { retrieval: { share: "60%", rate: "20%" } } });
    const rounds = [1, 2, 3].map(() => {
      const place = { kind: "retrieval", round: {} };
      for (let cents = 0; ; cents++) {
        const { hold } = admitTool(ledger, place, { name: "search", price: toNanos(0.01) }, alone);
        if (!hold) return cents;
        hold.settle(hold.amount);
      }
    });
    expect(rounds).toEqual([12, 9, 7]);
    expect(ledger.outcome.status).toBe("degraded");
  });
});

const index = fc.nat(30);
const kind = fc.constantFrom("generation", "retrieval", "reflection", "planning", "verification");
const action = fc.oneof(
  fc.record({
    type: fc.constant("model"),
    run: index,
    kind,
    branch: fc.boolean(),
    contenders: fc.integer({ min: 1, max: 20 }),
    call: fc.record({
      inputTokens: fc.nat(40_000),
      // Expected from the cache, and missed when the call settles.
      cachedTokens: fc.nat(40_000),
      maxOutputTokens: fc.option(fc.integer({ min: 1, max: 64_000 }), { nil: undefined }),
      choices: fc.integer({ min: 1, max: 3 }),
      reasons: fc.boolean(),
      retry: fc.boolean(),
      tools: fc.constantFrom([], ["search"]),
    }),
  }),
  fc.record({
    type: fc.constant("tool"),
    run: index,
    kind,
    price: fc.nat(1e8),
    retry: fc.boolean(),
    latencyMs: fc.nat(3000),
  }),
  fc.record({
    type: fc.constantFrom("settle", "fail", "abort", "stop"),
    hold: index,
    share: fc.double({ min: 0, max: 1, noNaN: true }),
  }),
  fc.record({
    type: fc.constant("child"),
    run: index,
    usd: fc.constantFrom(0.1, 0.5, 5),
    mode: fc.constantFrom("enforce", "shadow"),
  }),
  fc.record({ type: fc.constant("tick"), ms: fc.nat(3000) }),
);

/** Plays random steps on a run and its children, calling `check` after each. */
function play(settings, actions, check) {
  const root = open(settings);
  const ledgers = [root];
  const holds = [];
  const booked = [];
  let now = 0;
  const end = ({ ledger, place, admission, entry }, { type, share }) => {
    const before = [...root.account.spent];
    if (type === "fail") admission.hold.release();
    else if (type === "abort" || !admission.call) admission.hold.settle(admission.hold.amount);
    else if (type === "stop") stop(ledger, place, admission, now);
    else settle(ledger, place, admission, share, now);
    // The provider bills a stopped reply in full, whatever it was charged here.
    if (type !== "stop") entry.amount = root.account.spent.map((spent, each) => spent - before[each]);
  };

  for (const step of actions) {
    const ledger = ledgers[step.run % ledgers.length];
    const place = { kind: step.kind, branch: step.branch };
    const moment = { now, mayWait: true, contenders: step.contenders };
    if (step.type === "tick") now += step.ms;
    else if (step.type === "child")
      ledgers.push(open({ ceilings: { usd: step.usd }, mode: step.mode }, ledger, now));
    else if (step.type === "model" || step.type === "tool") {
      const admission =
        step.type === "model"
          ? admitModel(ledger, place, call(step.call), moment)
          : admitTool(ledger, place, { name: "search", ...step }, moment);
      if (admission.type === "wait") expect(admission.account.inFlight.some((held) => held > 0)).toBe(true);
      if (admission.type === "admit") {
        const entry = {
          kind: admission.kind ?? step.kind,
          amount: admission.hold.amount,
          endsAt: now + (step.latencyMs ?? 0),
        };
        booked.push(entry);
        holds.push({ ledger, place, admission, entry });
      }
    } else if (holds.length > 0) end(holds.splice(step.hold % holds.length, 1)[0], step);
    check({ ledgers, booked });
  }
  for (const held of holds) end(held, { type: "abort" });
  return ledgers;
}

const sum = (entries, dimension) => entries.reduce((total, entry) => total + entry.amount[dimension], 0);
const actions = fc.array(action, { maxLength: 120, size: "max" });
const seeded = { seed: 2027, numRuns: 150 };
const ceilings = {
  usd: 1,
  tokens: { total: 200_000, output: 60_000 },
  toolCalls: 12,
  retries: 8,
  wallClock: "40s",
};

describe("under any order of holds, settles, failures, aborts and stopped replies that are billed in full, with child runs", () => {
  test("no ceiling is passed and no hold leaks", () => {
    fc.assert(
      fc.property(actions, fc.boolean(), (steps, keepBack) => {
        const ledgers = play({ ceilings, keepBack }, steps, ({ ledgers, booked }) => {
          const { limit } = ledgers[0].account;
          expect(DIMENSIONS.filter((each) => sum(booked, each) > limit[each])).toEqual([]);
          expect(ledgers.filter(({ enforced, account }) => enforced && account.room(USD) < 0)).toEqual([]);
        });
        for (const { account } of ledgers) {
          expect([account.openHolds, ...account.inFlight].every((held) => held === 0)).toBe(true);
          expect(account.lent).toEqual(account.unconfirmed);
        }
      }),
      seeded,
    );
  });

  test("other steps cannot spend the verification reserve, in money, tokens, tool calls or time", () => {
    fc.assert(
      fc.property(actions, (steps) => {
        play({ ceilings, reserve: { verification: "25%" } }, steps, ({ ledgers: [root], booked }) => {
          const others = booked.filter((entry) => entry.kind !== "verification");
          expect(DIMENSIONS.filter((each) => sum(others, each) > root.account.limit[each] * 0.75)).toEqual(
            [],
          );
          expect(others.filter((entry) => entry.endsAt > 30_000)).toEqual([]);
        });
      }),
      seeded,
    );
  });

  test("a run whose other steps have run out can still verify", () => {
    const other = action.filter((step) => step.kind !== "verification" && step.type !== "tick");
    fc.assert(
      fc.property(fc.array(other, { maxLength: 120, size: "max" }), (steps) => {
        const [root] = play({ ceilings, reserve: { verification: "25%" } }, steps, () => {});
        const verify = { name: "check", price: toNanos(0.25) };
        expect(admitTool(root, { kind: "verification" }, verify, { now: 35_000, mayWait: false }).type).toBe(
          "admit",
        );
      }),
      seeded,
    );
  });

  test("a decaying kind and a partition never pass their shares", () => {
    const settings = {
      ceilings,
      decay: { retrieval: { share: "50%", rate: "40%" } },
      partitions: { planning: "25%" },
    };
    fc.assert(
      fc.property(actions, (steps) => {
        play(settings, steps, ({ booked }) => {
          const of = (kind) => booked.filter((entry) => entry.kind === kind);
          expect(sum(of("retrieval"), USD)).toBeLessThanOrEqual(toNanos(0.5));
          expect(sum(of("retrieval"), TOOL_CALLS)).toBeLessThanOrEqual(6);
          expect(sum(of("planning"), USD)).toBeLessThanOrEqual(toNanos(0.25));
        });
      }),
      seeded,
    );
  });
});

test("steps of two decaying kinds in one round each get their own kind's allowance", () => {
  const decay = { retrieval: { share: 0.1, rate: 0.1 }, planning: { share: 0.8, rate: 0.5 } };
  const ledger = open({ ceilings: { usd: 1 }, decay });
  const round = {};
  const allowance = (kind) => ledger.accountsFor({ kind, round }).find(({ isRound }) => isRound);
  expect([allowance("retrieval").limit[USD], allowance("planning").limit[USD]]).toEqual([1e7, 4e8]);
  expect(allowance("retrieval")).toBe(allowance("retrieval"));
});

describe("a call that fits only on the cheaper model", () => {
  const ladder = { model: "cheap", cheaperModel: "1%" };
  const guessed = (inputTokens) => call({ inputTokens, countedTokens: 100_000, maxOutputTokens: 1000 });
  const ledgerWith = (usd) => {
    const ledger = open({ ceilings: { usd: usd + 1 }, ladder });
    spend(ledger, 1);
    return ledger;
  };

  test("is counted before it is refused for its estimate", () => {
    expect(admitModel(ledgerWith(0.2), generation, guessed(250_000), alone).type).toBe("refuse");
    expect(estimateDecides(ledgerWith(0.2), generation, guessed(250_000), 0)).toBe(true);
  });

  test("is not counted if it fits there anyway, or if no count could make it fit", () => {
    expect(estimateDecides(ledgerWith(0.05), generation, guessed(250_000), 0)).toBe(false);
    expect(estimateDecides(ledgerWith(5), generation, guessed(250_000), 0)).toBe(false);
  });
});
