import { randomBytes } from "node:crypto";
import { hostname } from "node:os";
import type { Policy } from "../core/index.ts";
import { startAlerts } from "./alerts/index.ts";
import { createControlApi, limitMetrics, SharedPool } from "./control/index.ts";
import { refuseSelfForwarding, resolveDestinations } from "./forward/index.ts";
import { log } from "./log.ts";
import { createMetrics, METRICS_CONTENT_TYPE } from "./metrics/index.ts";
import { createPage } from "./page/index.ts";
import { ownMetrics, Pipeline, Publishing } from "./pipeline/index.ts";
import {
  type Address,
  formatAddress,
  guardPage,
  isLoopback,
  type Listener,
  listenGrpc,
  listenHttp,
  Receiver,
  receiveGrpc,
  receiveHttp,
  type WebOptions,
  withStatusRoutes,
} from "./receive/index.ts";
import { followPolicy } from "./reload.ts";
import { keepExpiring } from "./retention.ts";
import { Spool } from "./spool/index.ts";
import { embeddedStore, journalOf, nameJournal, openPostgres, openStore } from "./store/index.ts";

export interface ServeOptions {
  http: Address;
  grpc: Address;
  web: Address;
  dataDir: string;
  /** The Postgres database that replicas share. Without one, the data folder is the store. */
  storeUrl: string | undefined;
  /** Destinations beside the policy's. */
  forward: string[];
  policy: Policy;
  /** Senders need the first. Readers need the second, or the first if there is no second. */
  token: string | undefined;
  readToken: string | undefined;
  /** Lets the page stop runs, grant and top up. */
  adminToken: string | undefined;
}

/** Together well inside the ten seconds that Docker allows between SIGTERM and SIGKILL. */
const GRACE_MS = { requests: 2000, destinations: 5000 };

/** Starts the processor. The function returned drains it, from the receivers inwards. */
export async function serve(options: ServeOptions): Promise<() => Promise<void>> {
  const closers: (() => unknown)[] = [];
  const close = async () => {
    for (const closer of closers.splice(0).reverse()) await closer();
  };
  try {
    await start(options, (closer) => closers.push(closer));
    return close;
  } catch (error) {
    await close();
    throw error;
  }
}

async function start(options: ServeOptions, onClose: (closer: () => unknown) => void): Promise<void> {
  const { dataDir, storeUrl, policy, token, readToken } = options;
  const { forward, maxBatchBytes, maxSpoolBytes } = policy.processor;
  const destinations = resolveDestinations([...forward, ...options.forward.map((url) => ({ url }))]);
  refuseSelfForwarding(destinations, [options.http, options.grpc, options.web]);

  // The spool comes first, because it holds the folder's lock.
  const spool = new Spool(dataDir);
  onClose(() => spool.close());
  const own = openStore(dataDir);
  const embedded = embeddedStore(own);
  onClose(() => embedded.close());
  onClose(keepExpiring(embedded, policy.retention));
  if (storeUrl) nameJournal(own);
  const store = storeUrl ? await openPostgres(storeUrl) : embedded;
  if (storeUrl) onClose(() => store.close());

  const id = randomBytes(8).toString("hex");
  const pipeline = new Pipeline({ spool, store: own, policy, dataDir, destinations, id });
  const receiver = new Receiver({
    id,
    token,
    maxBatchBytes,
    accept: (batch) => pipeline.intake.accept(batch),
  });
  const openRuns = () => pipeline.recorder.openRuns();
  const publishing = new Publishing(store, {
    journal: journalOf(own),
    openRuns,
    openRunsOf: (traceId) => pipeline.recorder.openRunsOf(traceId),
  });
  await publishing.start();
  onClose(() => publishing.stop());
  if (storeUrl) onClose(keepExpiring(store, policy.retention));
  let alerts: ReturnType<typeof startAlerts> | undefined;
  const openAlerts = () => alerts?.open() ?? [];
  let current = policy;
  /** Gives a part the policy as it is each time that the part reads it. */
  const withPolicy = <Sources extends object>(sources: Sources) =>
    Object.defineProperty(sources, "policy", { get: () => current, enumerable: true }) as Sources & {
      policy: Policy;
    };
  onClose(
    followPolicy(policy, (changed) => {
      current = changed;
      pipeline.recorder.usePolicy(changed);
    }),
  );
  const pool = new SharedPool(() => current, process.env);
  onClose(() => pool.close());
  const metrics = createMetrics(withPolicy({ store: own, openRuns, openAlerts }));

  const webOn = ({ host }: Address): WebOptions => ({
    token: readToken ?? token,
    tokenName: readToken === undefined ? "RUNLEDGER_TOKEN" : "RUNLEDGER_READ_TOKEN",
    host,
    obstacle: () => pipeline.intake.obstacle,
    async metrics(_, response) {
      const limits = await limitMetrics(pool);
      pipeline.recorder.catchUp();
      const text = metrics.render() + ownMetrics(receiver, pipeline, maxSpoolBytes) + publishing.metrics();
      response.writeHead(200, { "content-type": METRICS_CONTENT_TYPE }).end(text + limits);
    },
  });
  const page = createPage(
    withPolicy({
      location: storeUrl ? { url: storeUrl } : { folders: [dataDir] },
      store,
      control: createControlApi(pool, options.adminToken),
      openAlerts,
      runHolding: (traceId: string, spanId: string) => pipeline.recorder.runHolding(traceId, spanId),
      catchUp() {
        pipeline.recorder.catchUp();
        return publishing.catchUp();
      },
      intake: () => ({ http, grpc, needsToken: token !== undefined }),
    }),
  );
  onClose(() => page.close());
  const onOtlp = withStatusRoutes(webOn(options.http), (...exchange) => receiveHttp(receiver, ...exchange));
  const onWeb = withStatusRoutes(webOn(options.web), guardPage(webOn(options.web), page.serve));

  const listeners: Listener[] = [];
  const open = async (listening: Promise<Listener>) => {
    const listener = await listening;
    listeners.push(listener);
    return formatAddress(listener.address);
  };
  onClose(() => Promise.all([pipeline.close(GRACE_MS.destinations), alerts?.stop()]));
  onClose(() => Promise.all(listeners.map((listener) => listener.close(GRACE_MS.requests))));
  const http = await open(listenHttp(options.http, "--http", onOtlp));
  const grpc = await open(listenGrpc(options.grpc, "--grpc", (...call) => receiveGrpc(receiver, ...call)));
  const web = await open(listenHttp(options.web, "--web", onWeb));

  pipeline.start();
  const pageUrl = `http://${web.replace(/^(0\.0\.0\.0|\[::\])/, hostname())}`;
  alerts = startAlerts(withPolicy({ store, pageUrl }), store.alertStore(id));

  log.info("listening", { http, grpc, web, data: dataDir, forward: destinations.map(({ name }) => name) });
  if (token === undefined && listeners.some(({ address }) => !isLoopback(address.host))) {
    const reading = readToken === undefined ? "; page and metrics are refused" : "";
    log.warn(`open to the network with no RUNLEDGER_TOKEN: anyone may send spans${reading}`);
  }
}
