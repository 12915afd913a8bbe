import { Readable } from "node:stream";
import { createContextKey } from "@opentelemetry/api";
import { gate, type Send } from "../gate/gate.ts";
import { lightResponse, sourceOf } from "../gate/light-response.ts";
import { whileGated } from "../gate/ungated.ts";
import { activeContext, withContext } from "../telemetry/index.ts";
import type { Hook } from "./hook.ts";

interface HttpRequest {
  protocol: string;
  hostname: string;
  port?: number;
  path: string;
  headers: Record<string, string>;
  body: unknown;
}

interface HttpResponse {
  statusCode: number;
  headers: Record<string, string>;
  body: unknown;
}

type Handler = (args: { request: HttpRequest }) => Promise<{ response: HttpResponse }>;
type Middleware = (next: Handler) => Handler;

interface Stack {
  clone(): Stack;
  add(middleware: Middleware, place: object): void;
  addRelativeTo(middleware: Middleware, place: object): void;
}

export interface Client {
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

/** The stacks that have the gate, since a client may be hooked both by its class and by itself. */
const gatedStacks = new WeakSet<Stack>();

export const gateCommands = (send: SendCommand): SendCommand =>
  function (command, ...rest) {
    // A client that sends with `fetch` meets the gate there.
    const fetches = this.config.requestHandler?.constructor.name === "FetchHttpHandler";
    if (fetches || gatedStacks.has(this.middlewareStack) || !command?.input?.modelId)
      return send.call(this, command, ...rest);
    const given = rest.find((each) => typeof each === "object") as { abortSignal?: unknown } | undefined;
    const caller = given?.abortSignal instanceof AbortSignal ? given.abortSignal : undefined;
    const cutOff = new AbortController();
    const abortSignal = caller
      ? AbortSignal.any([caller, cutOff.signal])
      : (given?.abortSignal ?? cutOff.signal);
    const client = Object.assign(Object.create(this), {
      middlewareStack: withGate(this.middlewareStack.clone(), caller, cutOff),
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
function withGate(stack: Stack, caller: AbortSignal | undefined, cutOff: AbortController): Stack {
  let exchange: Middleware | undefined;

  const beforeSigning: Middleware = (next) => async (args) => {
    const { request } = args;
    const { protocol, hostname, port, path, headers, body } = request;
    if (typeof body !== "string" && !(body instanceof Uint8Array)) return next(args);
    const url = `${protocol}//${hostname}${port ? `:${port}` : ""}${path}`;
    let parsed: ReturnType<Handler> | undefined;

    const send: Send = (changes, signal) =>
      new Promise((received, failed) => {
        if (signal !== caller) signal?.addEventListener("abort", () => cutOff.abort(signal.reason));
        exchange = (transport) => async (signed) => {
          const { response } = await whileGated(changes.url ?? url, () =>
            withContext(activeContext().setValue(PAST_GATE, true), () => transport(signed)),
          );
          received(asResponse(response, cutOff.signal));
          return { response: Object.assign(response, { body: bodyOf(await relayed) }) };
        };
        parsed = next({ ...args, request: changed(request, changes) });
        parsed.catch(failed);
      });
    const text = typeof body === "string" ? body : new TextDecoder().decode(body);
    const relayed = gate({ url, header: (name) => headers[name], body: text, signal: caller }, send);

    const reply = await relayed;
    if (parsed) return parsed;
    // The gate has answered by itself, with the policy's message for an exhausted run.
    const response = {
      statusCode: reply.status,
      headers: Object.fromEntries(reply.headers),
      body: bodyOf(reply),
    };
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
  gatedStacks.add(stack);
  return stack;
}

/** A copy, since the SDK tries again with the request as it was. */
function changed(request: HttpRequest, { url, headers, body }: Parameters<Send>[0]): HttpRequest {
  const length = body !== undefined && { "content-length": String(Buffer.byteLength(body)) };
  return Object.assign(Object.create(Object.getPrototypeOf(request)), request, {
    path: url === undefined ? request.path : new URL(url).pathname,
    headers: { ...request.headers, ...headers, ...length },
    body: body ?? request.body,
  });
}

export function asResponse(
  { statusCode: status, headers, body }: HttpResponse,
  cutOff: AbortSignal,
): Response {
  async function* chunks() {
    yield* body instanceof Uint8Array ? [body] : (body as AsyncIterable<Uint8Array>);
    // The SDK ends an aborted HTTP/2 stream as if it were complete.
    cutOff.throwIfAborted();
  }
  const named = Object.entries(headers).filter(([name]) => !name.startsWith(":"));
  const stop = () => body instanceof Readable && body.destroy();
  return lightResponse(chunks(), { status, headers: named }, stop);
}

export function bodyOf(response: Response): Readable {
  const source = sourceOf(response);
  return Readable.from(source instanceof Uint8Array ? [source] : (source ?? []), { objectMode: false });
}

export const bedrock: Hook = {
  package: "@aws-sdk/client-bedrock-runtime",
  files: { cjs: "dist-cjs/index.js" },
  className: "BedrockRuntimeClient",
  methods: { send: gateCommands },
};
