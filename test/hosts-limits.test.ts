import { expect, test } from "vitest";
import { testReceiver } from "./hosts/receiver.ts";
import { exportTo, runScript, startHost } from "./hosts/script.ts";

test.each([
  ["no SDK", ""],
  ["a host SDK", startHost()],
])("with %s, limits that cut the backend's spans leave the processor's whole", async (_, start) => {
  const [backend, processor] = [await testReceiver(), await testReceiver()];
  await runScript(
    `${start} await withRun({}, async () => { trace.getActiveSpan().addEvent("note"); await tool(); });`,
    {
      ...exportTo(backend.url),
      OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT: "2",
      RUNLEDGER_ENDPOINT: processor.url,
    },
  );
  const [[cut], [whole]] = [backend.ours("run"), processor.ours("run")];
  expect(Object.keys(cut.attributes)).toHaveLength(2);
  expect(whole).toMatchObject({
    traceId: cut.traceId,
    spanId: cut.spanId,
    attributes: { "runledger.run.tool_calls": 1 },
    events: [{ name: "note" }],
  });
  expect(processor.ours("tool")).toMatchObject([{ parentSpanId: cut.spanId }]);
});

test("spans that end in one turn are not held to the SDK's queue of 2,048", async () => {
  const backend = await testReceiver();
  const script =
    "for (let i = 0; i < 3000; i++) withRun({}, () => new Promise(() => {})); setImmediate(process.exit);";
  const { stderr } = await runScript(script, exportTo(backend.url));
  expect([stderr, backend.ours("run").length]).toEqual(["", 3000]);
});
