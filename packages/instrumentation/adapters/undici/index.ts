import type { Gate } from "../../gate/gate.ts";
import type { ExportsHook } from "../loading/hook.ts";
import { type Dispatcher, DispatchGate } from "./dispatch.ts";

interface Undici {
  fetch?: typeof fetch;
  Agent: { prototype: Dispatcher };
  getGlobalDispatcher(): Dispatcher;
}

/** Gates the `undici` package, which has its own `fetch` beside Node's. */
export function undici(
  gate: Gate,
  isOn: () => boolean,
  wrapFetch: (inner: typeof fetch) => typeof fetch,
): ExportsHook {
  const dispatchGate = new DispatchGate(gate, isOn);
  const hooked = new WeakSet<Dispatcher>();
  return {
    package: "undici",
    files: ["index.js"],
    patch(exports: Undici) {
      if (exports.fetch) exports.fetch = wrapFetch(exports.fetch);
      const { prototype } = exports.Agent;
      // The package sends through Node's own dispatcher if Node has made that first.
      for (const base of [prototype, exports.getGlobalDispatcher()].map(baseOf)) {
        if (!base || hooked.has(base)) continue;
        hooked.add(base);
        base.dispatch = dispatchGate.wrap(base.dispatch, prototype.request);
      }
    },
  };
}

/** The prototype that agents, pools and clients share. */
function baseOf(dispatcher: Dispatcher): Dispatcher | undefined {
  const prototype = Object.getPrototypeOf(dispatcher);
  return prototype?.constructor?.name === "DispatcherBase" ? prototype : prototype && baseOf(prototype);
}
