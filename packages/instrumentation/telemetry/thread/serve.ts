import { subscribe } from "node:diagnostics_channel";
import type { ClientRequest } from "node:http";
import { inspect } from "node:util";
import { workerData } from "node:worker_threads";
import { Deliveries } from "../export/deliveries.ts";
import { DRAINS_DONE, type FromThread, type ThreadData, type ToThread, UNSENT } from "../export/messages.ts";
import type { Sender } from "../export/sender.ts";
import type { Target } from "../export/settings.ts";

/** The export thread's main loop. */
export function serve(senderFor: (target: Target) => Sender): void {
  const { port, counters } = workerData as ThreadData;
  const tell = (message: FromThread) => port.postMessage(message);
  const deliveries = new Deliveries(senderFor, (warning) => tell({ warning }));

  // The console exporters print with this, and a thread's own stdout is cut off when the process exits.
  console.dir = (item, options) => tell({ print: `${inspect(item, options)}\n` });
  subscribe("http.client.request.start", (event) =>
    watchConnection((event as { request: ClientRequest }).request, deliveries),
  );

  async function drain(drained: number) {
    await deliveries.drain();
    Atomics.store(counters, DRAINS_DONE, Math.max(drained, Atomics.load(counters, DRAINS_DONE)));
    tell({ drained });
    Atomics.notify(counters, DRAINS_DONE);
  }

  port.on("message", (message: ToThread) => {
    if ("drain" in message) return void drain(message.drain);
    const size = message.batch.length;
    void deliveries.send(message.target, message.batch).then(() => Atomics.sub(counters, UNSENT, size));
  });
}

function watchConnection(request: ClientRequest, deliveries: Deliveries): void {
  // Only the SDK knows where metrics go, so they own the requests that are not for spans.
  const isAt = (url: URL | undefined) =>
    url ? url.host === request.getHeader("host") : request.path.endsWith("/metrics");
  request.once("error", (error) => {
    // A kept-alive connection that the other side has closed says nothing about the next one.
    if (!request.reusedSocket) deliveries.markUnreachable(isAt, error);
  });
}
