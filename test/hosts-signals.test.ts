import { expect, test } from "vitest";
import { testReceiver } from "./hosts/receiver.ts";
import { exportTo } from "./hosts/script.ts";
import { startNode } from "./support/run-node.ts";

const PRELUDE = `
  import { setTimeout as sleep } from "node:timers/promises";
  import { onExit } from "signal-exit";
  const busy = setInterval(() => {}, 1000);
  const say = (text) => console.log(text);
  const windDown = async () => { await sleep(20); say("wound down"); clearInterval(busy); };
  const raiseIfAlone = () => {
    say(process.listenerCount("SIGTERM") + " left");
    if (process.listeners("SIGTERM").length > 0) return;
    clearInterval(busy);
    process.kill(process.pid, "SIGTERM");
    say("survived");
  };`;

const OPEN_RUN = `
  const { meteredTool, withRun } = await import("runledger");
  await new Promise((opened) => withRun({}, async () => {
    await meteredTool("tool", async () => {})();
    opened();
    await new Promise(() => {});
  }));`;

/** Each is run before Runledger's first span and after it. An app that prints "again" gets a second signal. */
const APPS = {
  "a prependOnceListener": `process.prependOnceListener("SIGTERM", windDown);`,
  "a prependListener": `process.prependListener("SIGTERM", windDown);`,
  "a listener that was removed": `process.on("SIGTERM", windDown); await sleep(5); process.off("SIGTERM", windDown);`,
  "a listener that was removed at once": `process.on("SIGTERM", windDown).off("SIGTERM", windDown);`,
  "all listeners removed": `process.removeAllListeners("SIGTERM");`,
  "all listeners replaced": `process.removeAllListeners("SIGTERM").once("SIGTERM", windDown);`,
  "a listener only if there is none": `if (!process.listenerCount("SIGTERM")) process.on("SIGTERM", windDown);`,
  "a listener for the first of two signals": `process.once("SIGTERM", () => setImmediate(say, "again"));`,
  "a listener that raises it if alone": `process.once("SIGTERM", raiseIfAlone);`,
  "a listener that later raises it if alone": `process.once("SIGTERM", () => setTimeout(raiseIfAlone, 20));`,
  "a signal that is only emitted": `process.emit("SIGTERM", "SIGTERM"); say("went on");`,
  "signal-exit": `onExit((code, signal) => say(code + " " + signal));`,
  "signal-exit and a listener": `onExit((code, signal) => say(code + " " + signal)); process.prependOnceListener("SIGTERM", windDown);`,
  "signal-exit unloaded": `onExit(() => say("called"))();`,
};

async function outcomeOf(code: string, env = {}) {
  const script = `${PRELUDE} ${code}; await sleep(5); say("ready");`;
  const app = startNode(["--input-type=module", "-e", script], { env, timeoutMs: 30_000 });
  await app.waitFor(/ready/);
  app.waitFor(/again/).then(
    () => app.stop("SIGTERM"),
    () => {},
  );
  return app.stop("SIGTERM");
}

test.each(Object.entries(APPS))("an app with %s ends as it does without us", async (_, app) => {
  const without = await outcomeOf(app);
  expect(without.stderr).toBe("");
  for (const code of [app + OPEN_RUN, OPEN_RUN + app]) {
    const backend = await testReceiver();
    expect(await outcomeOf(code, exportTo(backend.url))).toEqual(without);
    expect([backend.ours("run").length, backend.ours("tool").length]).toEqual([1, 1]);
  }
});
