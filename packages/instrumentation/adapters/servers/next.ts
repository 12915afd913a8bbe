import type { IncomingMessage, ServerResponse } from "node:http";
import type { ExportsHook } from "../loading/hook.ts";

type Handle = (
  request: { originalRequest?: IncomingMessage },
  response: { originalResponse?: ServerResponse },
  ...rest: unknown[]
) => unknown;

/**
 * Next.js listens before it loads `instrumentation.js`, and holds the first requests until it has. Those
 * were not seen as they arrived, so each is shown to `around` where Next.js goes on with it.
 */
export const nextRequests = (
  around: (request: IncomingMessage, response: ServerResponse, handle: () => unknown) => unknown,
): ExportsHook => ({
  package: "next",
  files: ["dist/server/base-server.js"],
  patch({ default: { prototype } }: { default: { prototype: { handleRequestImpl?: Handle } } }) {
    const original = prototype.handleRequestImpl;
    if (!original) return;
    prototype.handleRequestImpl = function (...args) {
      const [{ originalRequest }, { originalResponse }] = args;
      const handle = () => original.apply(this, args);
      return originalRequest && originalResponse
        ? around(originalRequest, originalResponse, handle)
        : handle();
    };
  },
});

/** Whether Next.js has wrapped the global `fetch`. */
const PATCHED = Symbol.for("next-patch");

/**
 * After each edit, `next dev` puts back the global `fetch` that it found when it started, which was before
 * Runledger loaded, and then clears this flag. Nothing else tells of it: a setter on `fetch` itself would
 * break the libraries that mock it.
 */
export function whenNextResetsFetch(reset: () => void): void {
  if (!process.env.NEXT_RUNTIME) return;
  let patched: unknown = Reflect.get(globalThis, PATCHED);
  Object.defineProperty(globalThis, PATCHED, {
    configurable: true,
    get: () => patched,
    set(value) {
      patched = value;
      if (!value) reset();
    },
  });
}
