import type { IncomingMessage, RequestListener, ServerResponse } from "node:http";
import { unescape as unescapeUrl } from "node:querystring";
import { leaseOf, type Runledger } from "../../instrumentation/internal.ts";
import { METRICS_CONTENT_TYPE } from "../../processor/serving.ts";
import { deliverError } from "../http/deliver.ts";
import { ProviderClient } from "../http/provider-client.ts";
import { Rejected } from "../http/rejected.ts";
import type { FindRun } from "../http/request-run.ts";
import { serveRequest } from "../http/serve-request.ts";
import { summaryOf } from "../run/summary.ts";
import { GateMetrics } from "./gate-metrics.ts";
import { NamedRuns } from "./named-runs.ts";
import { type Target, targetReader, upstreamUrl } from "./upstreams.ts";

/** Each takes two sockets and keeps its request in memory. */
const MAX_IN_FLIGHT = 8192;

interface RouteOptions {
  token: string | undefined;
  isDraining(): boolean;
}

/** Answers everything that is sent to `runledger gate`. */
export function gateRoutes(
  { runtime, gate, leases }: Runledger,
  { token, isDraining }: RouteOptions,
): RequestListener {
  const targetOf = targetReader(token);
  const providers = new ProviderClient();
  const runs = new NamedRuns(leases);
  const metrics = new GateMetrics();

  async function pass(target: Target, request: IncomingMessage, client: ServerResponse): Promise<void> {
    const url = upstreamUrl(target, runtime.policy.upstreams);
    if (metrics.inFlight >= MAX_IN_FLIGHT)
      throw new Rejected(503, `the gate has ${MAX_IN_FLIGHT} requests in flight`);
    const path = `/${[target.name, ...target.rest].join("/")}`;
    const findRun: FindRun = (model) => runs.find(request, path, model);
    metrics.inFlight++;
    try {
      await serveRequest({ gate, providers, findRun, url, request }, client);
    } finally {
      metrics.inFlight--;
    }
    metrics.answered(target.name, client.statusCode);
  }

  async function endRun({ rest }: Target, request: IncomingMessage, client: ServerResponse): Promise<void> {
    const run = await runs.end(request, unescapeUrl(rest.join("/")));
    if (!run) throw new Rejected(404, "this gate has no open run with that id for this tenant");
    const summary = { ...summaryOf(run), receipt: leaseOf(run)?.settle(run) };
    client.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(summary));
  }

  async function route(request: IncomingMessage, client: ServerResponse): Promise<unknown> {
    const { url = "", method, headers } = request;
    if (isDraining()) client.setHeader("connection", "close");
    if (url === "/healthz") return client.end("ok\n");
    if (url === "/readyz")
      return isDraining() ? client.writeHead(503).end("draining\n") : client.end("ready\n");
    // Any web page can send a request to loopback, and the upstream may be a server that needs no key.
    if (token === undefined && headers.origin !== undefined)
      throw new Rejected(403, "the gate is for servers, and takes no request from a web page");
    const target = targetOf(url);
    if (target.name === "metrics")
      return client
        .writeHead(200, { "content-type": METRICS_CONTENT_TYPE })
        .end(metrics.render(runtime.openRunCount));
    return (target.name === "runs" && method === "DELETE" ? endRun : pass)(target, request, client);
  }

  return (request, client) => {
    route(request, client).catch((error) => {
      request.resume();
      if (client.headersSent) return void client.destroy();
      deliverError(client, error);
      metrics.answered("", client.statusCode);
    });
  };
}
