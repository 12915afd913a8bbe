// Fills an empty Postgres database with runs like those of stored-runs.mjs, made in SQL from a seed.
import { Database } from "../dist/processor/store/postgres/database.js";
import { makePartitions } from "../dist/processor/store/postgres/partitions.js";
import { rollUpAll } from "../dist/processor/store/postgres/roll-ups.js";
import { setState, writing } from "../dist/processor/store/postgres/state.js";
import { ChunkWriter } from "../dist/processor/store/records/index.js";
import { DAY_MS, END, runAt } from "./stored-runs.mjs";

const DAYS = 395;
const RUNS_AT_ONCE = 50_000;
/** The most that a store in use leaves out of its roll-ups. */
const UNROLLED = 10_000;

const share = (model, part, serves) =>
  `ROW(${part}, 0, 0, 0, 0, floor(input / 2), 0, 0, floor(output / 2), 0, calls / 2, ${serves}, '${model}', 'openai')::share`;

const zeros = (names) => Object.fromEntries(names.split(" ").map((name) => [name, "0"]));

/** Each column of `runs`, and the SQL that fills it. */
const COLUMNS = {
  ...{ started_at: "at", ended_at: "at", stored_at: "at", started_ms: "ms", replica: "1", number: "n" },
  trace_hash: "floor(random() * 2 ^ 53)",
  trace_id: "md5(n::text)",
  span_id: "right(md5(n::text), 16)",
  job_id: "CASE WHEN n % 4 = 0 THEN 'job-' || n ELSE '' END",
  other_ids: "CASE WHEN n % 4 = 0 THEN ARRAY['job-' || n] ELSE '{}' END",
  task_class: "CASE WHEN random() < 0.5 THEN 'research' ELSE 'class-' || floor(random() * 20) END",
  tenant: "'tenant-' || person % 200",
  user_id: "'user-' || person",
  entry_point: "'/route/' || floor(random() * 8)",
  ...{ service: "'agent'", service_version: "'1.' || floor(10.0 * n / $3)", price_version: "'bench'" },
  status: "CASE n % 50 WHEN 1 THEN 'error' WHEN 2 THEN 'degraded' ELSE 'ok' END",
  shadow_finding: "CASE WHEN calls = 80 THEN 'stopped usd' ELSE '' END",
  at_stake: "CASE WHEN calls = 80 THEN 1000000 ELSE 0 END",
  details: `CASE WHEN calls = 80 THEN '[{},[],{"shadow":{"outcome":"stopped","cause":"usd","atStake":1000000}}]' ELSE '[{},[],{}]' END`,
  ...{ exceeded: "''", cost_unknown: "false", refused: "false", has_steps: "true", repriced: "false" },
  ...{ cost: "cost", input: "input", output: "output", model_calls: "calls", tool_calls: "calls" },
  ...{ pathologies: "(calls = 80)::int", fan_out: "1", success: "1", ceiling: "2e9" },
  duration_ms: "calls * 1400 + random()",
  ...zeros("estimated_cost unpriced_calls unpriced_tokens loose_calls cache_read cache_write reasoning"),
  ...zeros("retries reflections refusals"),
  shares: `ARRAY[${share("gpt-4.1", "cost - floor(cost / 3)", 5)}, ${share("gpt-4.1-mini", "floor(cost / 3)", 5)}, ${share("gpt-4.1", "cost", 2)}]`,
};

/** Runs `$1` to `$2` of `$3`. One in fifty is ten times as long as the rest, and shadow mode would have stopped it. */
const RUNS = `(${Object.keys(COLUMNS)}) SELECT ${Object.values(COLUMNS)}
  FROM (
    SELECT *, to_timestamp(ms / 1000) AS at, input * 2000 + output * 8000 AS cost FROM (
      SELECT *, floor(calls * (500 + 4000 * random())) AS input, floor(calls * 400 * random()) AS output FROM (
        SELECT n, floor(${END} - ${DAYS * DAY_MS} * (1 - n::float8 / $3)) AS ms, floor(random() * 50000)::int AS person,
          CASE WHEN random() < 0.02 THEN 80 ELSE 3 + floor(random() * 8) END AS calls
        FROM generate_series($1::int, $2::int - 1) AS n) AS sized) AS counted) AS priced`;

/** Adds `runs` runs over 13 months, with steps for the last 30 days. A database that has runs is left as it is. */
export async function fill(url, runs) {
  const db = new Database(url);
  const write = (work) => writing(db, work);
  try {
    if ((await write((sql) => sql("SELECT FROM runs LIMIT 1"))).length > 0) return;
    const days = Array.from({ length: DAYS + 1 }, (_, day) => END - day * DAY_MS);
    await write(async (sql) => {
      await makePartitions(sql, "runs", days);
      await makePartitions(sql, "steps", days.slice(0, 31));
      await setState(sql, "stepsKeptFrom", days[30]);
    });
    const writer = new ChunkWriter();
    writer.add(runAt(0, { runs, classOf: () => "research" }), "bench");
    const packed = writer.take();
    for (let from = 0; from < runs; ) {
      const to = from < runs - UNROLLED ? Math.min(from + RUNS_AT_ONCE, runs - UNROLLED) : runs;
      await write(async (sql) => {
        await sql("SELECT setseed($1)", [from / runs]);
        await sql(
          `WITH added AS (INSERT INTO runs ${RUNS} RETURNING *) INSERT INTO unrolled SELECT 1, * FROM added`,
          [from, to, runs],
        );
        await sql(
          "INSERT INTO steps SELECT stored_at, trace_hash, span_id, $1, $2, $3 FROM unrolled WHERE stored_at >= $4",
          [packed.format, packed.names, packed.runs, new Date(days[30])],
        );
        if (to === runs) return;
        await rollUpAll(sql);
        await sql("TRUNCATE unrolled");
      });
      from = to;
    }
    await write((sql) => sql("ANALYZE"));
  } finally {
    await db.close();
  }
}
