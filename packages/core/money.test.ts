import { expect, test } from "vitest";
import { formatUsd, toNanos } from "./money.ts";

test.each([
  [0, "$0.00"],
  [12.4, "$12.40"],
  [0.25, "$0.25"],
  [0.004123, "$0.00412"],
  [-0.004123, "-$0.00412"],
])("%s dollars are written %s", (usd, text) => expect(formatUsd(toNanos(usd))).toBe(text));
