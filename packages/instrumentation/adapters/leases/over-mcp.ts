import { leaseIn, RECEIPT_KEY } from "../../../core/index.ts";
import type { Run } from "../../run/run.ts";
import { endWith } from "../../run/supervise.ts";
import type { Leases } from "../../sharing/leases/leases.ts";
import { leaseOf } from "../../sharing/leases/received-lease.ts";

type Meta = Record<string, unknown>;

export interface McpClient {
  transport?: { _url?: unknown } | undefined;
  getServerVersion(): { name: string } | undefined;
}

/** A server over HTTP is listed in `propagateTo` by its host, and a local one by the name that it gives. */
function lenderTo(leases: Leases, client: McpClient): { run: Run | undefined; to: string } {
  const { runtime } = leases;
  const url = client.transport?._url;
  if (url instanceof URL)
    return { run: leases.lenderFor(url, runtime.telemetry.activeContext()), to: url.host };
  const to = client.getServerVersion()?.name ?? "";
  return { run: leases.propagatesTo(to, "") ? runtime.runOf() : undefined, to };
}

/** Sends a tool call, with a lease in its `_meta` if its server is a listed worker. */
export async function callWithLease<
  Request extends { params?: { _meta?: Meta } },
  Result extends { _meta?: Meta },
>(
  leases: Leases,
  client: McpClient,
  request: Request,
  send: (request: Request) => Promise<Result>,
): Promise<Result> {
  const { run, to } = lenderTo(leases, client);
  if (!run) return send(request);
  const lease = await leases.grant(run, { to, context: leases.runtime.telemetry.activeContext() });
  const meta = request.params?._meta;
  const baggage = lease.baggage(typeof meta?.baggage === "string" ? meta.baggage : undefined);
  try {
    const result = await send({ ...request, params: { ...request.params, _meta: { ...meta, baggage } } });
    const receipt = result._meta?.[RECEIPT_KEY];
    if (typeof receipt === "string") lease.settle(receipt);
    lease.responseEnded();
    return result;
  } finally {
    lease.settle(undefined);
  }
}

interface Message {
  id?: unknown;
  method?: string;
  params?: { name?: string; requestId?: unknown; _meta?: Meta };
  result?: { _meta?: Meta };
}

export interface McpTransport {
  onmessage?: ((message: Message, ...rest: unknown[]) => void) | undefined;
  onclose?: (() => void) | undefined;
  send(message: Message, ...rest: unknown[]): Promise<void>;
}

/** Makes each tool call that comes with a lease a worker's run, and puts the receipt on its result. */
export function acceptLeasesOn(leases: Leases, transport: McpTransport): void {
  const { runtime } = leases;
  const working = new Map<unknown, Run>();
  const finish = (id: unknown) => {
    const run = working.get(id);
    if (!run) return undefined;
    working.delete(id);
    endWith(runtime, run);
    return leaseOf(run)?.settle(run);
  };
  const { onmessage, onclose } = transport;
  const send = transport.send.bind(transport);

  transport.onmessage = (message, ...rest) => {
    const { id, method, params } = message;
    const deliver = () => onmessage?.(message, ...rest);
    if (method === "notifications/cancelled") finish(params?.requestId);
    const baggage =
      method === "tools/call" && runtime.policy.acceptBaggage ? params?._meta?.baggage : undefined;
    const lease = typeof baggage === "string" ? leaseIn(baggage) : undefined;
    if (lease === undefined) return deliver();
    const tool = String(params?.name);
    const run = runtime.openRun({
      boundary: "lease",
      remoteParent: leases.receive(lease),
      facts: { agent: tool },
      entryPoint: tool,
    });
    working.set(id, run);
    runtime.inScope({ run }, deliver, run.context);
  };
  transport.send = (message, ...rest) => {
    const { id, method, result } = message;
    const receipt = method === undefined ? finish(id) : undefined;
    if (!receipt || !result) return send(message, ...rest);
    return send(
      { ...message, result: { ...result, _meta: { ...result._meta, [RECEIPT_KEY]: receipt } } },
      ...rest,
    );
  };
  transport.onclose = () => {
    for (const id of working.keys()) finish(id);
    onclose?.();
  };
}
