import { counter, gauge, type Sample } from "../metrics/index.ts";
import type { Receiver } from "../receive/index.ts";
import type { Pipeline } from "./pipeline.ts";

/** The processor's own health, as Prometheus text. */
export function ownMetrics(receiver: Receiver, pipeline: Pipeline, maxSpoolBytes: number): string {
  const { intake, spool, recorder, forwarder } = pipeline;
  const { queues } = forwarder;
  const perDestination = (read: (queue: (typeof queues)[number]) => number): Sample[] =>
    queues.map((queue) => [{ destination: queue.name }, read(queue)]);
  const cpu = process.cpuUsage();
  return [
    counter("runledger_received_batches_total", "Batches acknowledged.", intake.counts.batches),
    counter("runledger_received_spans_total", "Spans in those batches.", intake.counts.spans),
    counter("runledger_received_bytes_total", "Their size, uncompressed.", intake.counts.bytes),
    counter(
      "runledger_refused_batches_total",
      "Requests refused, by reason.",
      [...receiver.refused].map(([reason, count]) => [{ reason }, count]),
    ),
    gauge("runledger_spool_bytes", "The batches in the spool.", spool.bytes),
    gauge("runledger_spool_limit_bytes", "The most that the spool may hold.", maxSpoolBytes),
    gauge("runledger_unrecorded_bytes", "Batches not yet in the store.", spool.head - recorder.recorded),
    counter(
      "runledger_forwarded_batches_total",
      "Batches delivered, batches rejected for good, and attempts that were retried.",
      queues.flatMap(({ name, client }) =>
        Object.entries(client.counts).map(
          ([outcome, count]): Sample => [{ destination: name, outcome }, count],
        ),
      ),
    ),
    counter(
      "runledger_forward_rejected_spans_total",
      "Spans that a destination turned down in a partial success.",
      perDestination((queue) => queue.client.rejectedSpans),
    ),
    counter(
      "runledger_forward_skipped_bytes_total",
      "Batches left out because a destination's queue was full, or it was paused past half of the spool.",
      perDestination((queue) => queue.backlog.skippedBytes),
    ),
    gauge(
      "runledger_forward_paused",
      "1 while a destination takes no batches and is being probed.",
      perDestination((queue) => Number(queue.pause.cause !== undefined)),
    ),
    gauge(
      "runledger_forward_backlog_bytes",
      "Batches that a destination has not yet taken.",
      perDestination((queue) => spool.head - queue.backlog.done),
    ),
    counter("process_cpu_seconds_total", "User and system CPU time.", (cpu.user + cpu.system) / 1e6),
    gauge("process_resident_memory_bytes", "Resident memory.", process.memoryUsage.rss()),
  ].join("");
}
