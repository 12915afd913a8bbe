import { propagation, ROOT_CONTEXT } from "@opentelemetry/api";
import { core } from "@opentelemetry/sdk-node";
import fc from "fast-check";
import { expect, test } from "vitest";
import { Telemetry, withoutLedgerEntries } from "./index.ts";

const telemetry = new Telemetry({ warn: expect.unreachable });
const withTeam = propagation.setBaggage(ROOT_CONTEXT, propagation.createBaggage({ team: { value: "red" } }));

test("ledger entries are read when asked for, also after setEntry", () => {
  let left = "5";
  const context = telemetry.withLedgerBaggage(withTeam, () => ({ "runledger.left": left }));
  const baggage = propagation.getBaggage(context).setEntry("user", { value: "7" });
  left = "4";
  expect(baggage.getEntry("runledger.left")).toEqual({ value: "4" });
  expect(Object.fromEntries(baggage.getAllEntries())).toEqual({
    team: { value: "red" },
    user: { value: "7" },
    "runledger.left": { value: "4" },
  });
});

test("a child run's entries replace its parent's", () => {
  const parent = telemetry.withLedgerBaggage(ROOT_CONTEXT, () => ({ "runledger.a": "1" }));
  const child = telemetry.withLedgerBaggage(parent, () => ({ "runledger.b": "2" }));
  expect(propagation.getBaggage(child).getAllEntries()).toEqual([["runledger.b", { value: "2" }]]);
});

test("no propagator that is registered later sends them, not even from a copy", () => {
  const context = telemetry.withLedgerBaggage(withTeam, () => ({ "runledger.left": "5" }));
  const copy = propagation.createBaggage(Object.fromEntries(propagation.getBaggage(context).getAllEntries()));
  for (const each of [context, propagation.setBaggage(ROOT_CONTEXT, copy)]) {
    expect(propagation.setGlobalPropagator(new core.W3CBaggagePropagator())).toBe(true);
    const headers = {};
    propagation.inject(each, headers);
    expect(headers).toEqual({ baggage: "team=red" });
    propagation.disable();
  }
});

test("a header loses its ledger members and keeps the others as they were", () => {
  const other = fc.stringMatching(
    /^(my\.runledger\.x|runledgers|[a-z]{1,5})=[a-z%0-9]{0,6}(;p=runledger\.1)?$/,
  );
  const ledger = fc.constantFrom(
    "runledger.lease=1;a",
    " runledger.x = 2",
    "RunLedger.y=",
    "runledger%2Ez=3",
  );
  const member = fc.oneof(
    other.map((text) => ({ text, kept: true })),
    ledger.map((text) => ({ text, kept: false })),
  );
  const header = (members) => members.map(({ text }) => text).join(",");
  fc.assert(
    fc.property(fc.array(member), (members) => {
      expect(withoutLedgerEntries(header(members))).toBe(header(members.filter(({ kept }) => kept)));
    }),
    { seed: 1 },
  );
});
