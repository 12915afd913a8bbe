import { channel } from "node:diagnostics_channel";
import { setImmediate } from "node:timers/promises";
import { context, createContextKey, ROOT_CONTEXT } from "@opentelemetry/api";
import { node } from "@opentelemetry/sdk-node";
import { StackContextManager } from "@opentelemetry/sdk-trace";
import { afterEach, describe, expect, test } from "vitest";
import { Telemetry } from "./index.ts";

const telemetry = new Telemetry({ warn: expect.unreachable });
const KEY = createContextKey("test");
const later = async () => {
  await setImmediate();
  return telemetry.activeContext().getValue(KEY);
};
const startHost = () => new node.NodeTracerProvider().register({ propagator: null });

afterEach(() => context.disable());

test("a value outlives the registration of the host's context manager", async () => {
  const seen = telemetry.withContext(ROOT_CONTEXT.setValue(KEY, "run"), () => {
    startHost();
    return context.with(ROOT_CONTEXT, later);
  });
  expect(await seen).toBe("run");
});

// This fails if the API stops asking its private `_getContextManager`.
test("the API shows our context, with nothing registered, and the host can still register", () => {
  telemetry.lendContextTo(context);
  expect(telemetry.withContext(ROOT_CONTEXT.setValue(KEY, "run"), () => context.active().getValue(KEY))).toBe(
    "run",
  );
  const hosts = new StackContextManager();
  expect(context.setGlobalContextManager(hosts.enable())).toBe(true);
  expect(context.with(ROOT_CONTEXT.setValue(KEY, "host"), () => hosts.active().getValue(KEY))).toBe("host");
});

describe.each([
  ["no context manager", () => {}],
  ["the host's", startHost],
])("a bound channel with %s", (name, start) => {
  const agents = channel(name);
  telemetry.bindContext(agents, ({ value }) => value && telemetry.activeContext().setValue(KEY, value));

  test.each([
    ["inner", "inner"],
    [undefined, "outer"],
  ])("given %s shows %s", async (value, shown) => {
    start();
    const seen = telemetry.withContext(ROOT_CONTEXT.setValue(KEY, "outer"), () =>
      agents.runStores({ value }, later),
    );
    expect(await seen).toBe(shown);
  });
});
