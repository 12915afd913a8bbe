import type { ComponentChildren } from "preact";
import { METRIC_TITLES } from "../../../tune/compare/titles.ts";
import type { Interval, Judgement, Metric } from "../../../tune/index.ts";
import type { VersionsView } from "../../versions-view.ts";
import { useApi } from "../api.ts";
import { counted, formatCount, formatMoney, formatPercent, inWords, orNone } from "../format.ts";
import { go, here, Link, pick, type Target, type ViewProps } from "../location.tsx";
import { Badge, Card, Sentence } from "../parts/layout.tsx";
import { Problem } from "../parts/loaded.tsx";
import { figure, Table } from "../parts/table.tsx";

type Sides = NonNullable<VersionsView>;
type Row = Partial<Record<"name" | "a" | "b" | "change", ComponentChildren>>;

const TONES: Record<string, string> = { regression: "bad", improvement: "good", "trade-off": "warn" };

/** Two versions side by side, as `runledger compare` has them. With only one version there is nothing to show. */
export function Versions({ query, among }: ViewProps & { among: Target }) {
  const { data, error } = useApi<VersionsView>("versions", { ...among, ...pick(query, ["a", "b"]) });
  if (!data) return error ? <Problem message={error} /> : null;
  const { versions, a, b, comparison, confidence } = data;
  const chosen = { a: a.name, b: b.name };
  // To choose the version of the other side is to swap them.
  const choose = (next: typeof chosen) => go(here(next.a === next.b ? { a: b.name, b: a.name } : next));
  const choice = (side: "a" | "b") => (
    <label class="inline">
      {side.toUpperCase()}
      <select
        aria-label={`Side ${side.toUpperCase()}`}
        value={chosen[side]}
        onChange={(event) => choose({ ...chosen, [side]: event.currentTarget.value })}
      >
        {versions.map((name) => (
          <option value={name}>{orNone(name)}</option>
        ))}
      </select>
    </label>
  );
  const verdict = comparison?.overall?.verdict;
  return (
    <Card
      title="Two versions"
      note={`Under each figure is its ${formatPercent(confidence)} confidence interval. A ? is an end that takes more runs to know.`}
      actions={[verdict && <Badge tone={TONES[verdict]}>{inWords(verdict)}</Badge>, choice("a"), choice("b")]}
    >
      <Table<Row>
        class="versions"
        rows={[...statusRows(data), ...(comparison?.overall ? judgedRows(comparison.overall) : [])]}
        columns={[
          { title: "", cell: (row) => row.name, class: "own-line" },
          figure(`A: ${orNone(a.name)}`, (row) => row.a),
          figure(`B: ${orNone(b.name)}`, (row) => row.b),
          figure("B minus A", (row) => row.change),
        ]}
      />
      {!comparison && (
        <p class="foot">
          <Link to={here(chosen)}>Compare their costs</Link>, which reads every one of these runs.
        </p>
      )}
      {comparison?.notes.map((note) => (
        <p class="foot">
          <Sentence text={note} />
        </p>
      ))}
    </Card>
  );
}

const signed = (format: (value: number) => string) => (value: number) =>
  `${value < 0 ? "−" : value > 0 ? "+" : ""}${format(Math.abs(value))}`;

function statusRows({ a, b }: Sides): Row[] {
  const statuses = new Set([...a.statuses, ...b.statuses].map(({ status }) => status));
  const rows = [...statuses].map((status) => {
    const share = (side: Sides["a"]) =>
      (side.statuses.find((each) => each.status === status)?.runs ?? 0) / side.runs;
    const change = signed(formatPercent)(share(b) - share(a));
    return { name: inWords(status), a: formatPercent(share(a)), b: formatPercent(share(b)), change };
  });
  return [{ name: "Runs", a: formatCount(a.runs), b: formatCount(b.runs) }, ...rows];
}

function judgedRows({ figures, paired }: Judgement): Row[] {
  const rows: Row[] = Object.entries(figures).map(([metric, { a, b, change, verdict }]) => {
    const plain = metric === "successRate" ? formatPercent : (cost: number) => formatMoney(Math.round(cost));
    return {
      name: withVerdict(METRIC_TITLES[metric as Metric], verdict),
      a: <Estimate {...a} format={plain} />,
      b: <Estimate {...b} format={plain} />,
      change: <Estimate {...change} format={signed(plain)} />,
    };
  });
  if (!paired) return rows;
  const name = withVerdict(
    `Cost of the same task, over ${counted(paired.tasks, "paired task")}`,
    paired.verdict,
  );
  return [...rows, { name, change: <Estimate {...paired.change} format={signed(formatPercent)} /> }];
}

const withVerdict = (title: string, verdict: "better" | "worse" | undefined) => (
  <>
    {title} {verdict && <Badge tone={verdict === "better" ? "good" : "bad"}>{verdict}</Badge>}
  </>
);

const Estimate = ({ value, low, high, format }: Interval & { format(value: number): string }) => (
  <>
    {format(value)}
    <small class="muted">
      {[low, high].map((end) => (Number.isFinite(end) ? format(end) : "?")).join(" to ")}
    </small>
  </>
);
