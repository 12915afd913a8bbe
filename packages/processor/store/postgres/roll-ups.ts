import { dividesRuns, type Label, type ShareDimension } from "../questions/index.ts";
import type { Sql } from "./database.ts";
import { ALL_FIGURES, compact, merged, ofRun, updated } from "./figures.ts";
import type { Grain } from "./grains.ts";
import { partitionsOf } from "./partitions.ts";
import { COLUMNS } from "./rows.ts";

/** Figures for each combination of some labels, in a table for each length of period: `NAME_by_GRAIN`. */
export interface RollUp {
  name: string;
  labels: readonly (Label | ShareDimension)[];
  /** Longest first. */
  grains: readonly Grain[];
}

const rollUp = (
  name: string,
  labels: RollUp["labels"],
  grains: RollUp["grains"] = ["month", "day"],
): RollUp => ({
  name,
  labels: [...labels, "priceVersion"],
  grains,
});

/** How runs ended, or would have. These would multiply the rows of the roll-ups by user, which are the largest. */
const OUTCOMES = ["status", "shadowFinding"] as const;

/** A question goes to the first that has its labels, so the smallest come first. The schema lists them too. */
export const ROLL_UPS = [
  rollUp("classes", ["taskClass", ...OUTCOMES], ["month", "day", "hour"]),
  rollUp("releases", ["taskClass", "entryPoint", "service", "serviceVersion", ...OUTCOMES]),
  rollUp("tenants", ["tenant"]),
  rollUp("tenant_classes", ["tenant", "taskClass", ...OUTCOMES]),
  rollUp("users", ["user", "tenant"]),
  rollUp("user_classes", ["user", "taskClass"]),
  rollUp("models", ["model", "provider", "taskClass"]),
  rollUp("tenant_models", ["model", "provider", "tenant"]),
];

export const ROLL_UP_TABLES = ROLL_UPS.flatMap(({ name, grains }) =>
  grains.map((grain) => `${name}_by_${grain}`),
);

/** Runs wait in `unrolled` and are rolled up together. More of them would slow every question, and fewer the writes. */
const MOST_UNROLLED = 10_000;

export async function rollUpWhenDue(sql: Sql): Promise<void> {
  const due = await sql(`SELECT FROM unrolled OFFSET ${MOST_UNROLLED} LIMIT 1`);
  if (due.length > 0) await rollUpAll(sql);
}

/** Works out every roll-up afresh from the runs, a partition at a time. */
export async function rebuildRollUps(sql: Sql): Promise<void> {
  await sql(`TRUNCATE unrolled, ${ROLL_UP_TABLES}`);
  for (const { name } of await partitionsOf(sql, "runs"))
    await addToRollUps(sql, `(SELECT 1 AS sign, * FROM ${name})`);
}

/** Moves what waits in `unrolled` into the roll-ups. */
export async function rollUpAll(sql: Sql): Promise<void> {
  await addToRollUps(sql, "unrolled");
  // A row with no runs left would keep its tenant's or user's name past retention.
  const gone = await sql("SELECT FROM unrolled WHERE sign < 0 LIMIT 1");
  for (const { name, grains } of gone.length > 0 ? ROLL_UPS : []) {
    for (const grain of grains) {
      await sql(
        `DELETE FROM ${name}_by_${grain} WHERE runs = 0 AND start = ANY (ARRAY(
           SELECT DISTINCT date_trunc('${grain}', started_at) FROM unrolled WHERE sign < 0))`,
      );
    }
  }
  await sql("DELETE FROM unrolled");
}

/** `runs` has the columns of `unrolled`. */
async function addToRollUps(sql: Sql, runs: string): Promise<void> {
  const labels = new Set(ROLL_UPS.flatMap((rollUp) => rollUp.labels).filter((label) => !dividesRuns(label)));
  const cells = (of: string) =>
    `SELECT started_at AS start, date_trunc('month', stored_at) AS stored_month,
       ${[...labels].map((label) => COLUMNS[label])},
       ${ALL_FIGURES.map((name) => ofRun(name, { of, signed: true, exact: false }))}`;
  await sql(`WITH
    of_runs AS MATERIALIZED (${cells("r")} FROM ${runs} r),
    of_shares AS MATERIALIZED (${cells("s")}, serves, model, provider FROM ${runs} r, unnest(r.shares) s),
    ${ROLL_UPS.flatMap(additionsTo)}
    SELECT`);
}

/** Each grain is added up from the one below it. */
function additionsTo({ name, labels, grains }: RollUp): string[] {
  const ofShares = labels.some(dividesRuns);
  const columns = [...labels.map((label) => COLUMNS[label]), ...(ofShares ? ["serves"] : [])];
  return grains.toReversed().flatMap((grain, index, shortestFirst) => {
    const source = index > 0 ? `${name}_${shortestFirst[index - 1]}` : ofShares ? "of_shares" : "of_runs";
    return [
      `${name}_${grain} AS MATERIALIZED (
         SELECT date_trunc('${grain}', start) AS start, stored_month, ${columns},
           ${ALL_FIGURES.map((figure) => `${compact(figure, merged(figure))} AS ${figure}`)}
         FROM ${source} GROUP BY 1, stored_month, ${columns})`,
      `${name}_${grain}_added AS (
         INSERT INTO ${name}_by_${grain} AS kept (start, stored_month, ${columns}, ${ALL_FIGURES}, key)
         SELECT *, hashtextextended(ROW(${columns})::text, 0) FROM ${name}_${grain}
         ON CONFLICT (start, stored_month, key) DO UPDATE SET ${ALL_FIGURES.map(updated)})`,
    ];
  });
}
