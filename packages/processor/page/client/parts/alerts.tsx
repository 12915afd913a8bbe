import { useState } from "preact/hooks";
import { toNanos } from "../../../../core/money.ts";
import type { LiveView } from "../../live.ts";
import { formatMoney, formatSpan, inWords, shorten } from "../format.ts";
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

function Alert({ alert }: { alert: LiveView["alerts"][number] }) {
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
          : {alert.summary}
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
          Example runs
          {alert.examples.map(({ traceId, spanId, usd }) => (
            <Link to={{ trace: traceId, span: spanId }}>{formatMoney(toNanos(usd))}</Link>
          ))}
        </p>
      </div>
    </article>
  );
}
