import { expect, test } from "vitest";
import { Recent } from "./recent.ts";

test("keeps the latest entries, and never more than twice as many", () => {
  const recent = new Recent(10);
  const keys = [];
  for (let key = 0; key < 55; key++) {
    keys.push(key);
    recent.set(key, true);
    const kept = keys.filter((each) => recent.get(each));
    expect(kept.slice(-10)).toEqual(keys.slice(-10));
    expect(kept.length).toBeLessThanOrEqual(20);
  }
});
