import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo, Socket } from "node:net";
import { type Gate, LOOPBACK, type Routes, type Run, upstreamOf } from "../../instrumentation/internal.ts";
import { deliverError } from "../http/deliver.ts";
import { ProviderClient } from "../http/provider-client.ts";
import { Rejected } from "../http/rejected.ts";
import { serveRequest } from "../http/serve-request.ts";
import { serveChild } from "./serve-child.ts";

interface GateServer {
  routes: Routes;
  /** Cuts every connection, and resolves when the steps that were in flight are booked. */
  close(): Promise<void>;
}

/** Serves a run's gate on loopback: over HTTP to any client, and over a tunnel to Node children. */
export async function serveRun(gate: Gate, run: Run, origins: string[]): Promise<GateServer> {
  // A client that reuses a connection just as it is closed would see an error, so none is closed for idling.
  const server = createServer({ keepAliveTimeout: 0, requestTimeout: 0 });
  await once(server.listen({ port: 0, host: LOOPBACK, backlog: 4096 }), "listening");
  const routes = {
    port: (server.address() as AddressInfo).port,
    token: randomBytes(16).toString("hex"),
    origins,
  };
  const sockets = new Set<Socket>();
  const serving = new Set<Promise<unknown>>();
  const serve = (socket: Socket, work: Promise<void>) => {
    const done: Promise<unknown> = work.catch(() => socket.destroy()).then(() => serving.delete(done));
    serving.add(done);
  };

  server.on("connection", (socket) => {
    sockets.add(socket.once("close", () => sockets.delete(socket)));
  });
  const providers = new ProviderClient();
  const findRun = () => ({ context: gate.runtime.withScope({ run }, run.context), run, end() {} });
  server.on("request", (request, client) => {
    const url = upstreamOf(`http://${LOOPBACK}:${routes.port}${request.url}`, routes);
    if (url) return serve(request.socket, serveRequest({ gate, providers, findRun, url, request }, client));
    request.resume();
    deliverError(
      client,
      new Rejected(404, "this path leads to no provider. Use a base URL from the environment as it is"),
    );
  });
  server.on("connect", ({ url, socket }, _, head) => {
    if (url !== `${routes.token}:${routes.port}`) return void socket.destroy();
    socket.unshift(head);
    serveChild({ gate, run }, socket, (step) => serve(socket, step));
  });
  return {
    routes,
    async close() {
      server.close();
      for (const socket of sockets) socket.destroy();
      await Promise.all(serving);
    },
  };
}
