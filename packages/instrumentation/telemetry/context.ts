import { AsyncLocalStorage } from "node:async_hooks";
import type { Channel } from "node:diagnostics_channel";
import { resolve } from "node:path";
import {
  type Context,
  type ContextAPI,
  type ContextManager,
  context,
  createContextKey,
  propagation,
  ROOT_CONTEXT,
  trace,
} from "@opentelemetry/api";
import { host } from "./host.ts";

/** Marks one `withContext` call. Nested calls share a `family`. */
interface Mark {
  family: object;
  depth: number;
}

interface Frame {
  /** What `withContext` entered last. Nothing that the host does replaces it. */
  entered: Context | undefined;
  /** What `context.active()` shows while the host has no context manager. */
  shown: Context;
  /** The host's context that `entered` takes the place of, where the host could not be told. */
  covered?: Context | undefined;
}

const MARK = createContextKey("runledger.mark");
const markOf = (of: Context) => of.getValue(MARK) as Mark | undefined;

/** Follows the active context through async code, beside the host's context manager or in its place. */
export class Contexts {
  readonly #frames = new AsyncLocalStorage<Frame>();
  readonly #standIn = standInOver(this.#frames);
  readonly #manager = () => host().context ?? this.#standIn;
  #lentToApplication = false;

  /**
   * Makes a copy of the API fall back on our manager. Registering it instead would shut out a host that
   * starts later, and would fix the API version that all the host's registrations must have.
   */
  lendTo(api: ContextAPI): void {
    Object.assign(api, { _getContextManager: this.#manager });
  }

  active(): Context {
    const shown = this.#manager().active();
    const frame = this.#frames.getStore();
    const entered = frame?.entered;
    if (entered === undefined || shown === entered) return shown;
    if (shown === frame?.covered) return entered;
    if (!hasEscaped(shown, entered)) return shown;
    const span = trace.getSpan(shown);
    const baggage = propagation.getBaggage(shown);
    const restored = span ? trace.setSpan(entered, span) : entered;
    return baggage ? propagation.setBaggage(restored, baggage) : restored;
  }

  with<T>(active: Context, fn: () => T): T {
    const frame = this.#frameFor(active);
    const hosts = host().context;
    return this.#frames.run(frame, hosts ? () => hosts.with(frame.shown, fn) : fn);
  }

  bind<M>(channel: Channel, contextFor: (message: M) => Context | undefined): void {
    channel.bindStore(this.#frames, (message) => {
      const active = contextFor(message as M);
      return active ? this.#frameFor(active, host().context?.active()) : this.#frames.getStore();
    });
  }

  #frameFor(active: Context, covered?: Context): Frame {
    if (!this.#lentToApplication) {
      this.#lentToApplication = true;
      for (const api of [context, applicationsApi()]) if (api) this.lendTo(api);
    }
    const outer = markOf(active);
    const mark: Mark = { family: outer?.family ?? {}, depth: (outer?.depth ?? 0) + 1 };
    const entered = active.setValue(MARK, mark);
    return { entered, shown: entered, covered };
  }
}

/** Serves the API until the host registers a context manager of its own. */
function standInOver(frames: AsyncLocalStorage<Frame>): ContextManager {
  const standIn: ContextManager = {
    active: () => frames.getStore()?.shown ?? ROOT_CONTEXT,
    with: (shown, fn, thisArg, ...args) =>
      frames.run({ entered: frames.getStore()?.entered, shown }, () => fn.apply(thisArg, args)),
    bind<T>(shown: Context, target: T): T {
      if (typeof target !== "function") return target;
      function bound(this: unknown, ...args: unknown[]) {
        return standIn.with(shown, target as (...args: unknown[]) => unknown, this, ...args);
      }
      return Object.defineProperty(bound, "length", { value: target.length }) as T;
    },
    enable: () => standIn,
    disable: () => standIn,
  };
  return standIn;
}

/** The application may `require` another copy than we import: API 1.10 has one per module system. */
function applicationsApi(): ContextAPI | undefined {
  try {
    // Not imported, since webpack would rewrite its calls.
    const { createRequire } = process.getBuiltinModule("node:module");
    // Only a bundle has `require` here, and its bundler needs the call spelt out.
    const api =
      typeof require === "function"
        ? require("@opentelemetry/api")
        : createRequire(resolve(process.argv[1] ?? "main"))("@opentelemetry/api");
    return api.context;
  } catch {
    // The application has no copy of its own.
    return undefined;
  }
}

/**
 * Whether the host shows a context from outside the innermost `withContext`, which means that it has lost ours. One
 * from an unrelated `withContext` does not count: that was bound on purpose, as by a job queue.
 */
function hasEscaped(shown: Context, entered: Context): boolean {
  const theirs = markOf(shown);
  const ours = markOf(entered);
  return !theirs || (theirs.family === ours?.family && theirs.depth < ours.depth);
}
