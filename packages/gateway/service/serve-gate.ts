import { createServer } from "node:http";
import { processRunledger } from "../../instrumentation/internal.ts";
import { type Address, formatAddress, isLoopback, listen, log, tuneHeap } from "../../processor/serving.ts";
import { gateRoutes } from "./routes.ts";

interface ServeOptions {
  listen: Address;
  token: string | undefined;
}

/** Inside the 30 seconds that Kubernetes allows between SIGTERM and SIGKILL. */
const DRAIN_MS = 25_000;

/** Longer than clients and load balancers keep a connection, so that they are the ones to close it. */
const IDLE_MS = 620_000;

/** Starts `runledger gate`, which serves many runs. The function returned drains it. */
export async function serveGate({ listen: address, token }: ServeOptions): Promise<() => Promise<void>> {
  if (token === undefined && !isLoopback(address.host)) {
    throw new Error(
      `The gate needs a token to listen on ${formatAddress(address)}. Set RUNLEDGER_GATE_TOKEN, and put it in each ` +
        "base URL, as in http://HOST:4320/TOKEN/openai/v1.",
    );
  }
  if (token !== undefined && !/^[\w.~-]+$/.test(token))
    throw new Error("RUNLEDGER_GATE_TOKEN goes in a URL, so it may have only letters, digits and . _ ~ -");

  tuneHeap();
  const runledger = processRunledger();
  const { runtime } = runledger;
  runledger.start();
  runledger.pools.prepare(runtime.policy);
  let draining = false;
  const server = createServer(
    { keepAliveTimeout: IDLE_MS },
    gateRoutes(runledger, { token, isDraining: () => draining }),
  );
  const listener = await listen(server, { ...address, backlog: 4096 }, "--listen", () =>
    server.closeIdleConnections(),
  );
  log.info("listening", {
    listen: formatAddress(listener.address),
    upstreams: [...runtime.policy.upstreams.keys()],
  });

  return async () => {
    draining = true;
    await listener.close(DRAIN_MS);
    runtime.conversations.end("all");
    await runledger.flush();
  };
}
