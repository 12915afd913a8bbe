import { useState } from "preact/hooks";
import { toNanos } from "../../../../core/money.ts";
import type { LiveView } from "../../live.ts";
import {
  formatMoney,
  formatPercent,
  formatRatio,
  formatSpan,
  formatTime,
  inWords,
  shorten,
} from "../format.ts";
import { here, Link } from "../location.tsx";
import { Badge, Sentence } from "./layout.tsx";

const SHOWN_AT_FIRST = 3;

export function Alerts({ alerts }: Pick<LiveView, "alerts">) {
  const [all, setAll] = useState(false);
  if (alerts.length === 0) return null;
  const shown = alerts.toReversed().slice(0, all ? undefined : SHOWN_AT_FIRST);
  return (
    <section class="notices" aria-label="Open alerts">
      {shown.map((alert) => (
        <Alert key={alert.id} alert={alert} />
      ))}
      {shown.length < alerts.length && (
        <button type="button" onClick={() => setAll(true)}>
          Show all {alerts.length} open alerts
        </button>
      )}
    </section>
  );
}

type OpenAlert = LiveView["alerts"][number];

const inUsd = (usd: number) => formatMoney(toNanos(usd));

const READINGS: Record<OpenAlert["kind"], { of: string; format(value: number): string }> = {
  tail_ratio: { of: "the tail over the median is", format: formatRatio },
  median_shift: { of: "the median over the earlier one is", format: formatRatio },
  refusal_rate: { of: "the share of runs refused a step is", format: formatPercent },
  spend_per_hour: { of: "spend an hour is", format: inUsd },
  open_run_spend: { of: "the dearest open run has spent", format: inUsd },
};

function present({ kind, value, threshold }: OpenAlert): string {
  const { of, format } = READINGS[kind];
  if (value !== null) return `${of} ${format(value)}, against a threshold of ${format(threshold)}`;
  return kind === "open_run_spend"
    ? "no open run is near the threshold"
    : "there are too few runs for a reading";
}

function Alert({ alert }: { alert: OpenAlert }) {
  const firedAt = Date.parse(alert.firedAt);
  const { itsRuns } = alert;
  const { since } = itsRuns;
  const shown = here({});
  return (
    <article class="notice bad">
      <Badge tone="bad">{inWords(alert.kind)}</Badge>
      <div>
        <p>
          <Link class="subject" to={itsRuns}>
            {shorten(alert.taskClass)}
          </Link>
          : now {present(alert)}.
        </p>
        <p>
          When it fired, at {formatTime(firedAt)} UTC: {alert.summary}.
        </p>
        <ul>
          {alert.explanation.map((line) => (
            <li>
              <Sentence text={line} />
            </li>
          ))}
        </ul>
        {since && shown.class !== undefined && shown.since !== since && (
          <Link to={itsRuns}>Narrow the figures below to this alert's time</Link>
        )}
      </div>
      <div class="aside">
        <p title={alert.firedAt}>Firing for {formatSpan(Math.max(1000, Date.now() - firedAt))}</p>
        <p class="examples">
          Example runs, as they were then
          {alert.examples.map(({ traceId, spanId, usd }) => (
            <Link to={{ trace: traceId, span: spanId }}>{inUsd(usd)}</Link>
          ))}
        </p>
      </div>
    </article>
  );
}
