import { family } from "../../processor/serving.ts";

/** What the gate itself is doing. Spend is counted by the processor, from the spans. */
export class GateMetrics {
  inFlight = 0;
  readonly #answered = new Map<string, { labels: Record<string, string>; count: number }>();

  /** @param upstream A name from the policy, or "" for a request that led nowhere. */
  answered(upstream: string, status: number): void {
    const key = `${status} ${upstream}`;
    const series = this.#answered.get(key) ?? { labels: { upstream, code: String(status) }, count: 0 };
    series.count++;
    this.#answered.set(key, series);
  }

  render(openRuns: number): string {
    const gauge = (name: string, help: string, value: number) =>
      family({ name, type: "gauge", help }, [[{}, value]]);
    return [
      family(
        {
          name: "runledger_gate_requests_total",
          type: "counter",
          help: "Requests by their status. A refusal is 402.",
        },
        [...this.#answered.values()].map(({ labels, count }) => [labels, count]),
      ),
      gauge("runledger_gate_requests_in_flight", "Requests that are being answered.", this.inFlight),
      gauge("runledger_gate_open_runs", "Runs that have not yet ended.", openRuns),
      gauge("process_resident_memory_bytes", "Resident memory.", process.memoryUsage.rss()),
    ].join("");
  }
}
