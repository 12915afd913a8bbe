import { join } from "node:path";
import { expect, test } from "vitest";
import { runApp } from "../support/watched-app.ts";
import { HARMLESS } from "./own-runtime.ts";

const FAULTS = {
  failing: { status: 503, headers: { "retry-after-ms": "1" } },
  invalid: { status: 400 },
  cut: { drop: "midway", chunkDelayMs: 50, chunks: 3 },
  reset: { drop: true },
  slow: { chunkDelayMs: 50 },
  silent: { hang: "midway" },
};

const script = ({ prompt }) => ({ text: "An answer in some words.", ...FAULTS[prompt.split(" ")[0]] });

/** The provider's ids, times and ports, and the ids that an SDK makes for each request. */
const steady = (text) =>
  text
    .replace(/\b(chatcmpl-|msg_|resp_)[\w-]+/g, "ID")
    .replace(/(created\w*\\?":)\d+/g, "$10")
    .replace(/127\.0\.0\.1:\d+/g, "HOST");
const VARYING =
  /^(host|content-length|authorization|x-amz-(date|content-sha256)|amz-sdk-invocation-id|:authority)$/;

async function observe(options) {
  const { code, stdout, stderr, provider } = await runApp([join(import.meta.dirname, "app.mjs")], {
    script,
    ...options,
  });
  const attempts = {};
  for (const { prompt, path, headers, body } of provider.requests) {
    attempts[prompt] ??= [];
    attempts[prompt].push({
      path,
      body,
      headers: Object.entries(headers).filter(([name]) => !VARYING.test(name)),
    });
  }
  const error = stderr.match(/^\w*Error: .*/m)?.[0];
  return { code, error, said: stderr.match(/^runledger: .*/gm), seen: JSON.parse(steady(stdout)), attempts };
}

/** Takes out the differences that docs/differences.md lists, each where it is expected and nowhere else. */
function withoutListedDifferences(observed) {
  const { attempts } = observed;
  // A request that we changed goes once more, as it was written, after a 400.
  expect(attempts["invalid chat stream"].shift().body.stream_options).toEqual({ include_usage: true });
  // A chat stream is asked for its usage, and its other events then say that they have none.
  for (const chunk of [...observed.seen["fine chat stream"], ...observed.seen["cut chat stream"]])
    delete chunk.usage;
  const route = observed.seen["streaming route"];
  route.body = route.body.replaceAll(',"usage":null', "");
  for (const [prompt, sent] of Object.entries(attempts)) {
    if (/chat stream|streaming route|silent/.test(prompt))
      for (const { body } of sent) delete body.stream_options;
  }
  return observed;
}

test("an app, its clients and its provider see the same with Runledger as without", {
  timeout: 300_000,
}, async () => {
  const without = await observe({ preload: false, timeoutMs: 100_000 });
  expect(without).toMatchObject({
    code: 1,
    error: expect.stringContaining("400"),
    seen: { "fine gemini": "An answer in some words." },
  });
  expect(without.attempts["cut chat"]).toHaveLength(1);

  for (const [name, policy] of Object.entries(HARMLESS)) {
    const observed = withoutListedDifferences(await observe({ policy, timeoutMs: 100_000 }));
    expect(observed, name).toEqual(without);
  }
});
