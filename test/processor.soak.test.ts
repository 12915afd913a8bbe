import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { expectNothingLost } from "./support/nothing-lost.ts";
import { startHttpBackend } from "./support/otlp-backend.ts";
import { startProcessor } from "./support/processor.ts";
import { agentRun, seeded, toProtobuf } from "./support/spans.ts";

test("a million spans, with 20 kills and an outage", () => expectNothingLost({ runs: 62_500, kills: 20 }));

test("memory stays bounded under 100 senders of 20 MB each, plain and gzipped", async () => {
  const backend = await startHttpBackend({ onSpans() {} });
  const processor = await startProcessor({ args: ["--forward", backend.url] });
  const plain = toProtobuf(agentRun(seeded(1), { promptBytes: 2_500_000 }).spans);
  const forms = [[plain], [gzipSync(plain), { "content-encoding": "gzip" }]];
  let sending = true;
  const peak = (async () => {
    let most = 0;
    while (sending) most = Math.max(most, await processor.metric("process_resident_memory_bytes"));
    return most;
  })();
  const responses = await Promise.all(
    Array.from({ length: 100 }, (_, index) => processor.post(...forms[index % 2])),
  );
  await processor.settled(120_000);
  sending = false;
  expect(new Set([503, ...responses.map(({ status }) => status)])).toEqual(new Set([200, 503]));
  expect(await peak).toBeLessThan(600e6);
});
