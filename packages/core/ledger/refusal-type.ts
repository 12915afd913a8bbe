/**
 * - `ends`: the run is exhausted, and later steps are refused.
 * - `blocks`: the run is exhausted unless a later model call answers.
 * - `skips`: the policy leaves this step out and the run goes on, degraded.
 */
export type Severity = "ends" | "blocks" | "skips";

export interface Refusal {
  type: "refuse";
  severity: Severity;
  /** The ceiling's name, such as `usd`, `tokens.output`, `wallClock` or `partitions.planning`. */
  ceiling: string;
  /** Why, with the numbers. It avoids the word "timeout", on which SDKs retry. */
  cause: string;
  /** When the limit that refused the step starts afresh, in ISO 8601. */
  resetsAt?: string | undefined;
}
