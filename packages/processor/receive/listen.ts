import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import http2, { type IncomingHttpHeaders, type ServerHttp2Session, type ServerHttp2Stream } from "node:http2";
import type { AddressInfo, Server, Socket } from "node:net";
import { log } from "../log.ts";
import { type Address, formatAddress } from "./address.ts";
import { BODY_TIMEOUT_MS } from "./bodies.ts";

export interface Listener {
  /** The real address, when port 0 or a host name was asked for. */
  address: Address;
  /** Takes no more connections, and gives the requests under way `graceMs` to finish. */
  close(graceMs: number): Promise<void>;
}

/** Longer than exporters and load balancers keep a connection, so that they are the ones to close it. */
const IDLE_MS = 120_000;
const MAX_CONNECTIONS = 10_000;

/** `flag` is the option that gave the address, for the error when it cannot be used. */
export async function listen(
  server: Server,
  address: Address & { backlog?: number },
  flag: string,
  closeIdle: () => void,
): Promise<Listener> {
  const sockets = new Set<Socket>();
  server.maxConnections = MAX_CONNECTIONS;
  server.on("connection", (socket) => sockets.add(socket.on("close", () => sockets.delete(socket))));
  await once(server.listen(address), "listening").catch((error: NodeJS.ErrnoException) => {
    const cause = error.code === "EADDRINUSE" ? "another program is listening there" : error.message;
    throw new Error(
      `Cannot listen on ${formatAddress(address)}: ${cause}. Choose another with ${flag} HOST:PORT.`,
    );
  });
  server.on("error", (error) => log.error("cannot accept a connection", { error }));
  const { address: host, port } = server.address() as AddressInfo;
  return {
    address: { host, port },
    async close(graceMs) {
      const deadline = performance.now() + graceMs;
      const closed = new Promise((resolve) => server.close(resolve));
      const timer = setInterval(() => {
        closeIdle();
        if (performance.now() > deadline) for (const socket of sockets) socket.destroy();
      }, 20);
      await closed;
      clearInterval(timer);
    },
  };
}

export function listenHttp(address: Address, flag: string, onRequest: RequestListener): Promise<Listener> {
  const server = createServer(
    {
      headersTimeout: 10_000,
      // Bounds the time spent discarding the body of a refused request.
      requestTimeout: BODY_TIMEOUT_MS + 5000,
      keepAliveTimeout: IDLE_MS,
      connectionsCheckingInterval: 2000,
      // Above the size of one read, so that the socket is not paused and resumed for every body.
      highWaterMark: 2 ** 17,
    },
    onRequest,
  );
  server.setTimeout(IDLE_MS);
  return listen(server, address, flag, () => server.closeIdleConnections());
}

export function listenGrpc(
  address: Address,
  flag: string,
  onStream: (stream: ServerHttp2Stream, headers: IncomingHttpHeaders) => void,
): Promise<Listener> {
  // The default windows and frames are far smaller than a batch, and would cost it many round trips.
  const window = 4 * 2 ** 20;
  const server = http2.createServer({
    maxSessionMemory: 64,
    settings: { maxConcurrentStreams: 100, initialWindowSize: window, maxFrameSize: 2 ** 20 },
  });
  const sessions = new Set<ServerHttp2Session>();
  server.on("stream", onStream).on("session", (session) => {
    sessions.add(session.on("close", () => sessions.delete(session)));
    session.setLocalWindowSize(4 * window);
    session.setTimeout(IDLE_MS, () => session.close());
  });
  return listen(server, address, flag, () => {
    for (const session of sessions) session.close();
  });
}
