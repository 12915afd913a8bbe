import { createContextKey } from "@opentelemetry/api";
import type { Send } from "../../gate/call.ts";
import type { Gate } from "../../gate/gate.ts";
import { countIfPaid } from "../../gate/unpriced-call.ts";
import type { Hook } from "../loading/hook.ts";
import { replyOf, responseOf, type SdkReply, type SdkResponse } from "./node-reply.ts";

interface SdkRequest {
  protocol: string;
  hostname: string;
  port?: number;
  path: string;
  headers: Record<string, string>;
  body: unknown;
}

type Handler = (args: { request: SdkRequest }) => Promise<{ response: SdkResponse }>;
type Middleware = (next: Handler) => Handler;

interface Stack {
  clone(): Stack;
  add(middleware: Middleware, place: object): void;
  addRelativeTo(middleware: Middleware, place: object): void;
}

interface Client {
  middlewareStack: Stack;
  config: { requestHandler?: object };
}

export type SendCommand = (
  this: Client,
  command: { input?: { modelId?: string } },
  ...rest: unknown[]
) => unknown;

/** Set while a request that has passed the gate is handed to the transport. */
export const PAST_GATE = createContextKey("runledger.pastGate");

/** Marks a client whose stack has the gate, since one may be hooked both by its class and by itself. */
const HAS_GATE = Symbol("runledger.hasGate");

export const gateCommands = (gate: Gate, send: SendCommand): SendCommand =>
  function (command, ...rest) {
    // A client that sends with `fetch` meets the gate there.
    const fetches = this.config.requestHandler?.constructor.name === "FetchHttpHandler";
    if (fetches || HAS_GATE in this || !command?.input?.modelId) return send.call(this, command, ...rest);
    const given = rest.find((each) => typeof each === "object") as { abortSignal?: unknown } | undefined;
    const caller = given?.abortSignal instanceof AbortSignal ? given.abortSignal : undefined;
    const cutOff = new AbortController();
    const abortSignal = caller
      ? AbortSignal.any([caller, cutOff.signal])
      : (given?.abortSignal ?? cutOff.signal);
    const client = Object.assign(Object.create(this), {
      [HAS_GATE]: true,
      middlewareStack: withGate(gate, this.middlewareStack.clone(), caller, cutOff),
    });
    return send.call(
      client,
      command,
      { ...given, abortSignal },
      rest.find((each) => typeof each === "function"),
    );
  };

/**
 * The gate has to change a request before it is signed and read the reply before it is parsed, and the
 * SDK parses inside its signing. So it is two middlewares, both inside the SDK's retries.
 */
function withGate(gate: Gate, stack: Stack, caller: AbortSignal | undefined, cutOff: AbortController): Stack {
  const { telemetry } = gate.runtime;
  let exchange: Middleware | undefined;

  const beforeSigning: Middleware = (next) => async (args) => {
    const { protocol, hostname, port, path, headers, body } = args.request;
    exchange = undefined;
    if (typeof body !== "string" && !(body instanceof Uint8Array)) return next(args);
    const url = `${protocol}//${hostname}${port ? `:${port}` : ""}${path}`;
    const text = typeof body === "string" ? body : new TextDecoder().decode(body);
    const call = gate.read({ url, headers, body: text, signal: caller });
    const pastGate: Middleware = (transport) => (signed) =>
      telemetry.withContext(telemetry.activeContext().setValue(PAST_GATE, true), () => transport(signed));
    if (!call) {
      countIfPaid(gate.runtime, { method: "POST", url, header: (name) => headers[name] });
      exchange = pastGate;
      return next(args);
    }

    /** The SDK's parser of the latest attempt, which waits for the response that the gate gives. */
    let parser: { give(response: SdkResponse): void; parsed: ReturnType<Handler> } | undefined;
    const send: Send<SdkReply> = (changes, signal) =>
      new Promise((received, failed) => {
        if (signal !== caller) signal?.addEventListener("abort", () => cutOff.abort(signal.reason));
        exchange = (transport) => async (signed) => {
          const { response } = await pastGate(transport)(signed);
          return new Promise((resolve) => {
            parser = { give: (given) => resolve({ response: given }), parsed };
            received(replyOf(response, cutOff.signal));
          });
        };
        const parsed = next({ ...args, request: changed(args.request, changes) });
        parsed.catch(failed);
      });

    const outcome = await gate.pass(call, send);
    const response = await responseOf(outcome);
    if (parser && outcome.type === "reply") {
      parser.give(response);
      return parser.parsed;
    }
    exchange = () => async () => ({ response });
    return next(args);
  };
  const beforeSending: Middleware = (next) => (args) => (exchange?.(next) ?? next)(args);

  stack.addRelativeTo(beforeSigning, {
    name: "runledgerGate",
    relation: "before",
    toMiddleware: "awsAuthMiddleware",
  });
  stack.add(beforeSending, { name: "runledgerRelay", step: "deserialize", priority: "low" });
  return stack;
}

/** A copy, since the SDK tries again with the request as it was. */
function changed(request: SdkRequest, { url, headers, body }: Parameters<Send<SdkReply>>[0]): SdkRequest {
  const length = body !== undefined && { "content-length": String(Buffer.byteLength(body)) };
  return Object.assign(Object.create(Object.getPrototypeOf(request)), request, {
    path: new URL(url).pathname,
    headers: { ...request.headers, ...headers, ...length },
    body: body ?? request.body,
  });
}

export const bedrock = (gate: Gate): Hook => ({
  package: "@aws-sdk/client-bedrock-runtime",
  files: { cjs: "dist-cjs/index.js" },
  className: "BedrockRuntimeClient",
  methods: { send: (send: SendCommand) => gateCommands(gate, send) },
});
