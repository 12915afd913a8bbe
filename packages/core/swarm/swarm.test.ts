import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { allocate, leaseIn, readLease, readReceipt, USD, writeLease, writeReceipt } from "../index.ts";

const seeded = { seed: 5, numRuns: 500 };
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

describe("allocate", () => {
  test("gives each a floor and the rest by gain per cost", () => {
    const bids = [1, 9, 3].map((gain) => ({ amount: 600, gain }));
    expect(allocate(1200, bids)).toEqual([100, 600, 500]);
  });

  test("treats equal bids equally", () => {
    expect(allocate(1000, Array(5).fill({ amount: 400, gain: 1 }))).toEqual(Array(5).fill(200));
  });

  test("grants every bid when there is no ceiling", () => {
    expect(allocate(Infinity, [{ amount: 7, gain: 0 }])).toEqual([7]);
  });

  test("never gives more than there is or than was asked, wastes nothing and starves nobody", () => {
    const bids = fc.array(fc.record({ amount: fc.integer({ min: 1, max: 1e9 }), gain: fc.nat(9) }), {
      minLength: 1,
    });
    const property = fc.property(fc.integer({ min: 1000, max: 2e9 }), bids, (available, bids) => {
      const awards = allocate(available, bids);
      expect(
        awards.every((award, n) => Number.isInteger(award) && award > 0 && award <= bids[n].amount),
      ).toBe(true);
      const unused = Math.min(available, sum(bids.map((bid) => bid.amount))) - sum(awards);
      expect(unused).toSatisfy((nanos) => nanos >= 0 && nanos <= bids.length);
    });
    fc.assert(property, seeded);
  });
});

describe("leases and receipts as text", () => {
  const hex = (length) => fc.stringMatching(new RegExp(`^[0-9a-f]{${length}}$`));
  const figure = fc.integer({ min: 0, max: 1e14 });
  const amount = (each) => fc.array(each, { minLength: 9, maxLength: 9 });
  const orNone = fc.oneof(figure, fc.constant(Infinity));
  const leases = fc.record({
    id: hex(16),
    traceId: hex(32),
    sampled: fc.boolean(),
    runId: hex(16),
    rootRunId: hex(16),
    rootClass: fc.string({ unit: "grapheme", minLength: 1, maxLength: 12 }),
    limit: amount(orNone),
    ms: orNone,
    expiresAt: fc.integer({ min: 1e12, max: 9e12 }),
    pool: fc.option(fc.uuid(), { nil: undefined }),
  });
  const [lease] = fc
    .sample(leases, { seed: 1, numRuns: 1 })
    .map((each) => ({ ...each, limit: each.limit.with(USD, 25e7) }));

  test("a lease survives baggage, percent-encoded or not", () => {
    const property = fc.property(leases, fc.constantFrom(String, encodeURIComponent), (lease, encode) => {
      expect(readLease(leaseIn(`a=1;p, runledger.lease = ${encode(writeLease(lease))};q ,b=2`))).toEqual(
        lease,
      );
    });
    fc.assert(property, seeded);
  });

  test("a receipt's total includes what is only held, which an earlier release does not state", () => {
    const read = (fields) => readReceipt(`v:1|id:${"a".repeat(16)}|${fields}`);
    expect(read("usd:0.5|held.usd:0.4")).toMatchObject({ spent: { 0: 1e8 }, unconfirmed: { 0: 4e8 } });
    expect(read("usd:0.5")).toMatchObject({ spent: { 0: 5e8 }, unconfirmed: { 0: 0 } });
    expect(read("usd:0.5|held.usd:0.6")).toBeUndefined();
  });

  test("a receipt comes back as it went", () => {
    const counts = {
      modelCalls: figure,
      reflections: figure,
      refusals: figure,
      unpricedCalls: figure,
      unpricedTokens: figure,
    };
    const receipts = fc.record({
      id: hex(16),
      spent: amount(figure),
      unconfirmed: amount(fc.oneof(fc.constant(0), fc.nat())),
      estimated: figure,
      drawn: figure,
      exhausted: fc.boolean(),
      ...counts,
    });
    fc.assert(
      fc.property(receipts, (receipt) => {
        expect(readReceipt(writeReceipt(receipt))).toEqual(receipt);
      }),
      seeded,
    );
  });

  test.each([
    "-1",
    "NaN",
    "Infinity",
    "1e9",
    "0x10",
    "",
    "1,5",
    "9".repeat(30),
    "0.25|usd:99",
    `1|x:${"y".repeat(9000)}`,
  ])("a lease with the amount %.20s is invalid", (usd) => {
    expect(readLease(writeLease(lease).replace("usd:0.25", `usd:${usd}`))).toBeUndefined();
  });

  test("damage never throws, and a lease cut short is invalid or has expired", () => {
    const text = writeLease(lease);
    const property = fc.property(fc.nat(text.length - 1), fc.string({ unit: "binary" }), (at, junk) => {
      expect(readLease(text.slice(0, at))?.expiresAt ?? 0).toBeLessThan(1e12);
      const read = readLease(leaseIn(`runledger.lease=${text.slice(0, at)}${junk}${text.slice(at + 1)}`));
      expect(read?.limit.every((limit) => limit >= 0) ?? true).toBe(true);
    });
    fc.assert(property, seeded);
  });

  test("two leases in one header are none that can be used", () => {
    const member = `runledger.lease=${writeLease(lease)}`;
    expect(readLease(leaseIn(`${member},${member}`))).toBeUndefined();
  });
});
