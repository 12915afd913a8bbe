import { expect, test } from "vitest";
import { admitTool, definePolicy, Ledger } from "../index.ts";
import { pressureOn } from "./ladder.ts";

const open = (wallClock, now, parent?) =>
  new Ledger({ policy: definePolicy({}).forClass("test", { ceilings: { wallClock } }), now, parent });
const verdictAt = (ledger, now) =>
  admitTool(ledger, { kind: "tool" }, { name: "search" }, { now, mayWait: false }).type;

test("suspended time puts the deadline off, and other time still counts", () => {
  const ledger = open(1000, 0);
  const resume = ledger.clock.suspend(400);
  expect([ledger.account.timeLeft(9000), pressureOn(ledger, 9000).time]).toEqual([600, 0.4]);
  expect(verdictAt(ledger, 9000)).toBe("admit");
  resume(10_400);
  expect(ledger.account.deadline).toBe(11_000);
  expect([verdictAt(ledger, 10_999), verdictAt(ledger, 11_000)]).toEqual(["admit", "refuse"]);
});

test("the clock runs again when the last suspension is over", () => {
  const { clock } = open(1000, 0);
  const [first, second] = [clock.suspend(100), clock.suspend(200)];
  first(300);
  first(350);
  expect(clock.elapsed(400)).toBe(100);
  second(500);
  expect(clock.elapsed(600)).toBe(200);
});

test("a child's clock stops with its parent's, and not the other way round", () => {
  const parent = open(10_000, 0);
  parent.clock.suspend(0)(50);
  const child = open(1000, 100, parent);
  const resumeChild = child.clock.suspend(200);
  const resumeParent = parent.clock.suspend(300);
  resumeChild(400);
  resumeParent(500);
  expect([parent.clock.elapsed(600), child.clock.elapsed(600)]).toEqual([350, 200]);
  expect(child.account.deadline).toBe(1400);
});
