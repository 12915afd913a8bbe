import type { IncomingMessage, RequestListener, ServerResponse } from "node:http";
import { log } from "../log.ts";
import { isLoopback } from "./address.ts";
import { pathOf } from "./otlp-http.ts";
import { tokenCheck } from "./token.ts";

export interface WebOptions {
  /** The token that lets people and Prometheus read. */
  token: string | undefined;
  /** The variable that holds it. */
  tokenName: string;
  /** The host that the port listens on. */
  host: string;
  /** Why batches are being refused, if they are. */
  obstacle(): Error | undefined;
  metrics: RequestListener;
}

function answerText(response: ServerResponse, status: number, text: string): void {
  const headers = { "content-type": "text/plain; charset=utf-8", "x-content-type-options": "nosniff" };
  response.writeHead(status, headers).end(`${text}\n`);
}

/** Lets a request for recorded data through: with the token if there is one, else on loopback only. */
function guard({ token, tokenName, host }: WebOptions, next: RequestListener): RequestListener {
  const hasToken = tokenCheck(token);
  return async (request, response) => {
    if (token === undefined && !isLoopback(host)) {
      return answerText(
        response,
        403,
        "This port is open to the network. Start serve with RUNLEDGER_TOKEN set.",
      );
    }
    if (!hasToken(request.headers.authorization)) {
      response.setHeader("www-authenticate", ['Basic realm="Runledger"', "Bearer"]);
      return answerText(
        response,
        401,
        `Give ${tokenName} as a bearer token, or as the password of any user.`,
      );
    }
    try {
      await next(request, response);
    } catch (error) {
      log.error("request failed", { path: pathOf(request), error });
      if (response.headersSent) response.destroy();
      else answerText(response, 500, "The request failed. The processor's log has the cause.");
    }
  };
}

/** Serves `/healthz`, `/readyz` and `/metrics`, and leaves other paths to `rest`. The probes need no token. */
export function withStatusRoutes(options: WebOptions, rest: RequestListener): RequestListener {
  const routes = new Map<string, RequestListener>([
    ["/healthz", (_, response) => answerText(response, 200, "ok")],
    [
      "/readyz",
      (_, response) => {
        const obstacle = options.obstacle();
        answerText(response, obstacle ? 503 : 200, obstacle?.message ?? "ok");
      },
    ],
    ["/metrics", guard(options, options.metrics)],
  ]);
  return (request, response) => (routes.get(pathOf(request)) ?? rest)(request, response);
}

const namesLoopback = (request: IncomingMessage) =>
  isLoopback((request.headers.host ?? "").replace(/:\d+$/, ""));

/** Without a token the page answers only to loopback names, so that no web site can point its own name at it. */
export function guardPage(options: WebOptions, page: RequestListener): RequestListener {
  return guard(options, (request, response) =>
    options.token !== undefined || namesLoopback(request)
      ? page(request, response)
      : answerText(response, 403, "Open the page as localhost, or start serve with RUNLEDGER_TOKEN set."),
  );
}
