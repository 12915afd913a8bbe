import { expect, test } from "vitest";
import { definePolicy, Hold, NOTHING, toNanos, USD, usdAmount } from "../../../core/index.ts";
import { LocalBudgets } from "./id-budgets.ts";

function job(budgetId, usd = 1, taskClass = "jobs") {
  const policy = definePolicy({ defaults: { ceilings: { usd } } });
  return { policy, classPolicy: policy.forClass(taskClass), labels: { taskClass }, budgetId };
}

const spend = (budget, usd) => new Hold(budget.accounts(), NOTHING, false).settle(usdAmount(toNanos(usd)));
const left = (budget) => budget.accounts()[0].room(USD) / toNanos(1);

test("an id keeps its spend and its grants under a changed ceiling, apart from other ids and classes", async () => {
  const budgets = new LocalBudgets();
  spend(budgets.open(job("a")), 0.75);
  await budgets.grant(job("a"), "grant", toNanos(2));
  expect(left(budgets.open(job("a")))).toBe(2.25);
  expect(left(budgets.open(job("a", 5)))).toBe(6.25);
  expect([job("b"), job("a", 1, "other")].map((each) => left(budgets.open(each)))).toEqual([1, 1]);
});

test("old ids are forgotten, but not the latest 20,000, which include one whose long run has just ended", async () => {
  const budgets = new LocalBudgets();
  const [old, long] = [budgets.open(job("old")), budgets.open(job("long"))];
  for (const budget of [old, long]) spend(budget, 0.5);
  const other = job("");
  const open = (prefix) => {
    for (let n = 0; n < 19_999; n++) budgets.open({ ...other, budgetId: prefix + n });
  };
  open("before");
  await long.release();
  open("after");
  expect(["long", "old"].map((id) => left(budgets.open(job(id))))).toEqual([0.5, 1]);
});
