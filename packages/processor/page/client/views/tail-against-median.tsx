import type { ClassView } from "../../class-views.ts";
import { Key } from "../charts/key.tsx";
import { counted, formatCount, formatPercent } from "../format.ts";
import { Bar, Card, Name, Sentence } from "../parts/layout.tsx";

interface Pair {
  name: string;
  dear: number;
  usual: number;
  format?(value: number): string;
  /** The length of a full bar. */
  whole?: number;
}

export function TailAgainstMedian({ tail, median, tools, explanation }: NonNullable<ClassView>) {
  const pair = (name: string, measure: keyof typeof tail): Pair => ({
    name,
    dear: tail[measure],
    usual: median[measure],
  });
  const shape = [
    pair("Steps", "steps"),
    pair("Retries", "retries"),
    pair("Fan-out", "fanOut"),
    pair("Reflection passes", "reflections"),
    pair("Input tokens a call", "inputPerCall"),
    { ...pair("Cache hits", "cacheHitRate"), format: formatPercent, whole: 1 },
  ];
  const whole = Math.max(...tools.flatMap(({ dear, usual }) => [dear, usual]));
  const basis = ({ runs, sampled }: typeof tail) =>
    sampled < runs ? `${sampled} of ${counted(runs, "run")}` : counted(runs, "run");
  return (
    <Card
      title="Tail against median"
      note="The average run of each."
      actions={
        <p class="keys">
          <Key tone="tail">From p99 up: {basis(tail)}</Key>
          <Key tone="median">p40 to p60: {basis(median)}</Key>
        </p>
      }
    >
      <ul class="causes">
        {explanation.map((line) => (
          <li>
            <Sentence text={line} />
          </li>
        ))}
      </ul>
      <div class="pair">
        <Pairs title="Shape" pairs={shape} />
        <Pairs title="Tool calls" pairs={tools.map((tool) => ({ ...tool, whole }))} />
      </div>
    </Card>
  );
}

const Pairs = ({ title, pairs }: { title: string; pairs: Pair[] }) => (
  <div>
    <h3>{title}</h3>
    {pairs.length === 0 && <p class="muted">None is recorded.</p>}
    <dl class="pairs">
      {pairs.map(({ name, dear, usual, format = formatCount, whole = Math.max(dear, usual) }) => (
        <div>
          <dt>
            <Name text={name} />
          </dt>
          <dd title="In the tail">
            <Bar share={dear / whole} tone="tail" />
            <b>{format(dear)}</b>
          </dd>
          <dd title="At the median">
            <Bar share={usual / whole} />
            <span>{format(usual)}</span>
          </dd>
        </div>
      ))}
    </dl>
  </div>
);
