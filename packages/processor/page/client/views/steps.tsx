import { useEffect } from "preact/hooks";
import type { RunRecord } from "../../../../core/index.ts";
import { isCall } from "../../../../core/loops/call.ts";
import { allInput, allOutput } from "../../../../core/usage.ts";
import { Key } from "../charts/key.tsx";
import { counted, formatCount, formatElapsed, formatMoney, formatSpan, inWords, shorten } from "../format.ts";
import { here, Link, type Target, type ViewProps } from "../location.tsx";
import { Badge, Card, Choice, Name } from "../parts/layout.tsx";
import { Pages } from "../parts/pages.tsx";
import { figure, Table } from "../parts/table.tsx";
import { type KindShare, type NumberedStep, toneOf } from "../trajectory.ts";
import { type WorkerRow, withAllUnder } from "../worker-rows.ts";

const PAGE = 100;

export const ALL_STEPS: Target = { finding: undefined, worker: undefined, page: undefined };

interface StepsProps extends ViewProps {
  run: RunRecord;
  steps: NumberedStep[];
  shares: KindShare[];
  names: string[];
  rows: WorkerRow[];
}

/** The steps that the URL asks for: a finding's, a worker's or all. */
function chosenSteps({ run, steps, rows, query }: StepsProps): { of?: string; chosen: NumberedStep[] } {
  const finding = run.pathologies[Number(query.get("finding") ?? -1)];
  if (finding) {
    const own = new Set(finding.steps);
    const of = `the ${inWords(finding.kind).toLowerCase()} of ${shorten(finding.subject)}`;
    return { of, chosen: steps.filter(({ index }) => own.has(index)) };
  }
  const top = rows.find(({ id }) => id === query.get("worker"));
  if (!top) return { chosen: steps };
  const own = new Set(withAllUnder(top).flatMap((row) => row.steps));
  const what = top.kind === "worker" ? "the worker " : top.kind === "lease" ? "the lease to " : "";
  return { of: what + shorten(top.name), chosen: steps.filter(({ index }) => own.has(index)) };
}

/** Counts steps as lists of runs do, and then the rows that are not among them. */
function countOf(chosen: NumberedStep[], total = 0): string {
  const calls = chosen.filter(isCall).length;
  const refused = chosen.filter(({ outcome }) => outcome === "refused").length;
  const leases = chosen.length - calls - refused;
  const more = [refused > 0 && `${formatCount(refused)} refused`, leases > 0 && counted(leases, "lost lease")]
    .filter(Boolean)
    .join(" and ");
  const seen = total > calls ? ` (spans came for ${formatCount(calls)})` : "";
  return `${counted(Math.max(total, calls), "step")}${seen}${more && `, besides ${more}`}`;
}

export function Steps(props: StepsProps) {
  const { run, shares, names, query } = props;
  // An address that chooses steps opens at them.
  useEffect(() => {
    if (Object.keys(ALL_STEPS).some((name) => query.has(name)))
      document.getElementById("steps")?.scrollIntoView();
  }, []);
  const { of, chosen } = chosenSteps(props);
  const ordered = query.get("order") === "cost" ? chosen.toSorted((a, b) => b.cost - a.cost) : chosen;
  const pages = Math.ceil(chosen.length / PAGE);
  const page = Math.max(1, Math.min(pages, Math.floor(Number(query.get("page"))) || 1));
  const loops = run.pathologies.flatMap(({ subject, steps }) =>
    steps.filter((at) => run.steps[at]?.type === "tool" && run.steps[at].name === subject),
  );
  const flagged = new Set(loops);
  const note = of ? (
    <>
      {countOf(chosen)} in {of}. <Link to={here(ALL_STEPS)}>Show all</Link>
    </>
  ) : (
    countOf(chosen, run.modelCalls + run.toolCalls)
  );
  const orders = <Choice label="Order by" name="order" options={{ start: "Start", cost: "Cost" }} />;
  const kind = ({ kind }: NumberedStep) => (
    <Key tone={toneOf(shares, kind)}>
      <Name text={kind} />
    </Key>
  );
  const tokens = (step: NumberedStep) =>
    step.type === "model" && `${formatCount(allInput(step.tokens))} / ${formatCount(allOutput(step.tokens))}`;
  return (
    <Card id="steps" title="Steps" note={note} actions={orders}>
      <Table<NumberedStep>
        rows={ordered.slice((page - 1) * PAGE, page * PAGE)}
        rowClass={({ index }) => (flagged.has(index) ? "flagged" : undefined)}
        columns={[
          figure("#", (step) => formatCount(step.index + 1), "muted"),
          { title: "Model or tool", cell: (step) => <Called {...step} />, class: "wide" },
          { title: "Kind", cell: kind, class: "extra" },
          run.workers.length > 0 && {
            title: "Worker",
            cell: (step) => <Name text={names[step.worker] ?? ""} />,
            class: "extra",
          },
          figure("Start", (step) => formatElapsed(step.startMs), "extra"),
          figure("Time", (step) => formatSpan(step.durationMs), "extra"),
          figure("Tokens in / out", tokens, "extra"),
          figure("Cost", costOf),
          figure("Running", (step) => formatMoney(step.running), "muted extra"),
        ]}
      />
      {pages > 1 && <Pages of="steps" page={page} pages={pages} />}
    </Card>
  );
}

const Called = ({ type, name, outcome, attempt, repeats }: NumberedStep) => (
  <span class={`badges ${type}`}>
    <Name text={name} />
    {type === "lease" && <Badge>lease</Badge>}
    {outcome !== "ok" && <Badge tone={outcome === "error" ? "bad" : "warn"}>{outcome}</Badge>}
    {attempt > 1 && <Badge>attempt {attempt}</Badge>}
    {repeats !== undefined && <Badge>same arguments as #{formatCount(repeats + 1)}</Badge>}
  </span>
);

function costOf({ basis, cost }: NumberedStep) {
  if (basis === "unpriced") return <Badge tone="warn">unpriced</Badge>;
  if (basis === "loose") return [<Badge tone="warn">loose match</Badge>, " ", formatMoney(cost)];
  if (basis === "estimated") return [<Badge>estimated</Badge>, " ", formatMoney(cost)];
  return cost > 0 ? formatMoney(cost) : "–";
}
