import { PATHOLOGY_KINDS } from "../../../core/index.ts";
import { type Filter, LABELS } from "../questions/index.ts";
import { hashId } from "../records/index.ts";
import { asText, timestamp } from "./column-values.ts";
import { COLUMNS } from "./rows.ts";
import type { State } from "./state.ts";

/** The values of one statement. Users' text reaches Postgres only this way. */
export class Values {
  readonly list: unknown[] = [];

  /** Gives the placeholder for a value. */
  add(value: unknown): string {
    return `$${this.list.push(value)}`;
  }
}

export const allOf = (conditions: string[]): string => conditions.join(" AND ") || "true";

export function during(column: string, since = -Infinity, until = Infinity): string[] {
  return [
    ...(since > 0 ? [`${column} >= '${timestamp(Math.ceil(since))}'`] : []),
    ...(until < Infinity ? [`${column} < '${timestamp(Math.ceil(until))}'`] : []),
  ];
}

/** The part of a filter that roll-ups can test as well as runs. */
export function onLabels(filter: Filter, values: Values): string[] {
  const conditions = LABELS.flatMap((label) => {
    const name = filter[label];
    return name === undefined ? [] : `${COLUMNS[label]} = ${values.add(asText(name))}`;
  });
  if (filter.classLike)
    conditions.push(`strpos(lower(task_class), lower(${values.add(asText(filter.classLike))})) > 0`);
  if (filter.shadowed) conditions.push("shadow_finding <> ''");
  return conditions;
}

/** For `runs` and `open_runs` alike. A run's ids are indexed as the words of a text, where `:*` matches a word's start. */
export function onIdPrefix({ idPrefix }: Filter, values: Values): string[] {
  if (!idPrefix) return [];
  const quoted = asText(idPrefix.toLowerCase()).replace(/['\\]/g, "\\$&");
  return [
    `array_to_tsvector(ARRAY[trace_id, span_id] || other_ids) @@ ${values.add(`'${quoted}':*`)}::tsquery`,
  ];
}

/** Whether a filter tests something that no roll-up keeps. */
export const needsRuns = (filter: Filter): boolean =>
  (filter.clock ?? "startedAt") !== "startedAt" ||
  [
    filter.refused,
    filter.pathology,
    filter.cost,
    filter.stepsKept,
    filter.traceId,
    filter.spanId,
    filter.idPrefix,
    filter.latest,
  ].some((part) => part !== undefined);

const CLOCKS = { startedAt: "started_at", endedAt: "ended_at", storedAt: "stored_at" };

/** The rows of `runs`, or of one of its partitions, that pass a filter, as a subquery. */
export function runsWhere(filter: Filter, values: Values, { stepsKeptFrom }: State, table = "runs"): string {
  const { clock = "startedAt", since, until, cost, pathology, traceId, spanId } = filter;
  const period = during(CLOCKS[clock], since, until);
  const conditions = [...onLabels(filter, values), ...onIdPrefix(filter, values), ...period];
  // No run is stored before it ends, and that column picks the partitions.
  if (clock === "endedAt") conditions.push(...during("stored_at", since));
  if (filter.stepsKept) conditions.push("has_steps", ...during("stored_at", stepsKeptFrom));
  if (filter.refused !== undefined) conditions.push(`refused = ${filter.refused}`);
  if (pathology)
    conditions.push(`pathologies <> 0 AND pathologies & ${1 << PATHOLOGY_KINDS.indexOf(pathology)} > 0`);
  if (cost)
    conditions.push(
      `NOT cost_unknown AND cost BETWEEN ${values.add(cost.least)} AND ${values.add(cost.most)}`,
    );
  if (traceId !== undefined) conditions.push(`trace_hash = ${values.add(hashId(traceId))}`);
  if (spanId !== undefined) conditions.push(`span_id = ${values.add(asText(spanId))}`);
  const latest = (count: number) =>
    `(SELECT * FROM ${table} WHERE ${allOf(period)} ORDER BY started_at DESC LIMIT ${values.add(count)}) AS latest`;
  const source = filter.latest === undefined ? table : latest(filter.latest);
  // Postgres expects many runs to match an id, and would look for them along the index of the order that is wanted.
  const matchFirst = filter.idPrefix ? "OFFSET 0" : "";
  return `(SELECT * FROM ${source} WHERE ${allOf(conditions)} ${matchFirst})`;
}
