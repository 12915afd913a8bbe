import type { Gate } from "../../gate/gate.ts";
import { countUnpriced } from "../../gate/unpriced-call.ts";
import type { ExportsHook } from "../loading/hook.ts";
import { CANNOT_HOLD, isUnpricedSession, servesResponses } from "./addresses.ts";
import { ResponsesSocket } from "./responses-socket.ts";
import { tapEmitter, tapEventTarget, textIn } from "./taps.ts";

export { blameSocketRefusal } from "./socket-refusal.ts";

interface AnySocket {
  /** A server's end has none. */
  url?: string;
  readyState: number;
  send(data: unknown, ...rest: unknown[]): void;
}

type Class = { prototype: AnySocket };
/** Sees a message before it is sent. True if it has taken the sending over. */
type Watcher = (data: unknown, transmit: (text: string) => void, done: unknown) => boolean;
type Tap = (socket: never, open: (deliver: (text: string) => void) => ResponsesSocket) => ResponsesSocket;

const OPEN = 1;

/** Gates Responses over WebSocket. Where a socket cannot be tapped, its paid work is counted as unpriced. */
export class WebSockets {
  readonly #gate: Gate;
  readonly #isOn: () => boolean;
  readonly #hooked = new WeakSet<object>();
  readonly #watchers = new WeakMap<object, Watcher | undefined>();
  #hasWs = false;

  constructor(gate: Gate, isOn: () => boolean) {
    this.#gate = gate;
    this.#isOn = isOn;
  }

  /** Whether a copy of `ws` is hooked, as one in a bundle is not. */
  get hasWs(): boolean {
    return this.#hasWs;
  }

  /** The packages that have a WebSocket of their own. */
  get hooks(): ExportsHook[] {
    return [
      { package: "ws", files: ["lib/websocket.js"], patch: (made: Class) => this.#hook(made, tapEmitter) },
      {
        package: "undici",
        files: ["index.js"],
        patch: ({ WebSocket }: { WebSocket?: Class }) => this.#hook(WebSocket, tapEventTarget),
      },
    ];
  }

  /** @param tappable Its events pass through its `dispatchEvent`, as in Node. */
  hookGlobal(tappable: boolean): void {
    const hook = (made: Class | undefined) =>
      this.#hook(made, made && "emit" in made.prototype ? tapEmitter : tappable ? tapEventTarget : undefined);
    const { get, value, ...rest } = Object.getOwnPropertyDescriptor(globalThis, "WebSocket") ?? {};
    hook(value);
    if (!get || !rest.configurable) return;
    // Node loads the class when it is first asked for.
    const getHooked = () => {
      const made = get.call(globalThis);
      hook(made);
      return made;
    };
    Object.defineProperty(globalThis, "WebSocket", { ...rest, get: getHooked });
  }

  #hook(made: Class | undefined, tap: Tap | undefined): void {
    const prototype = made?.prototype;
    if (!prototype || this.#hooked.has(prototype)) return;
    this.#hooked.add(prototype);
    this.#hasWs ||= tap === tapEmitter;
    const { send } = prototype;
    const self = this;
    Reflect.set(prototype, "send", function (this: AnySocket, ...args: [data: unknown, ...rest: unknown[]]) {
      const watcher = this.readyState === OPEN && self.#isOn() ? self.#watcherOf(this, tap) : undefined;
      const transmit = (text: string) => send.call(this, text);
      if (!watcher?.(args[0], transmit, args.at(-1))) send.apply(this, args);
    });
  }

  #watcherOf(socket: AnySocket, tap: Tap | undefined): Watcher | undefined {
    if (!this.#watchers.has(socket)) this.#watchers.set(socket, this.#watch(socket, tap));
    return this.#watchers.get(socket);
  }

  #watch(socket: AnySocket, tap: Tap | undefined): Watcher | undefined {
    const { url = "" } = socket;
    if (servesResponses(url)) return tap ? this.#gating(socket, url, tap) : this.#counting(url);
    // In Node, such a session has been counted by the request that opened it.
    const isPaid = !tap && isUnpricedSession({ method: "GET", url, header: () => undefined });
    return isPaid ? this.#countingOnce(url) : undefined;
  }

  #gating(socket: AnySocket, url: string, tap: Tap): Watcher {
    const isOpen = () => socket.readyState === OPEN;
    const responses = tap(
      socket as never,
      (deliver) => new ResponsesSocket(this.#gate, { url, isOpen, deliver }),
    );
    return (data, transmit, done) => {
      const taken = responses.send(textIn(data), transmit);
      if (taken && typeof done === "function") process.nextTick(done);
      return taken;
    };
  }

  #counting(url: string): Watcher {
    return (data) => {
      if (textIn(data).includes('"response.create"')) countUnpriced(this.#gate.runtime, url, CANNOT_HOLD);
      return false;
    };
  }

  /** A session is one step, on the run that first speaks on it. */
  #countingOnce(url: string): Watcher {
    let counted = false;
    return () => {
      if (!counted) countUnpriced(this.#gate.runtime, url);
      counted = true;
      return false;
    };
  }
}
