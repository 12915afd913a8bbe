// Finds runs by their ids, lists them in any order, and sums them by status, shadow finding, or user and class.
const each = (tables: string, statement: (table: string) => string) =>
  tables.split(" ").map(statement).join("\n");

const WITH_OUTCOMES =
  "classes_by_hour classes_by_day classes_by_month releases_by_day releases_by_month " +
  "tenant_classes_by_day tenant_classes_by_month";
const OTHER_ROLL_UPS =
  "tenants_by_day tenants_by_month users_by_day users_by_month models_by_day models_by_month " +
  "tenant_models_by_day tenant_models_by_month";

/** `details` is read as text, since Postgres refuses JSON that has a NUL anywhere in it. */
const FINDING = String.raw`regexp_match(details, '"shadow":\{"outcome":"(\w+)","cause":"(.*)","atStake":([^}]+)\}')`;

const RUNS = `
${each(
  "runs unrolled",
  (
    table,
  ) => `ALTER TABLE ${table} ADD shadow_finding text NOT NULL DEFAULT '', ADD at_stake float8 NOT NULL DEFAULT 0,
    ADD other_ids text[] NOT NULL DEFAULT '{}';`,
)}
UPDATE runs SET (shadow_finding, at_stake) = (
  SELECT parts[1] || ' ' || parts[2], parts[3]::float8 FROM ${FINDING} AS parts) WHERE shadowed;
UPDATE runs SET other_ids = ARRAY[lower(job_id)] WHERE job_id <> '';
${each("runs unrolled", (table) => `ALTER TABLE ${table} DROP shadowed;`)}

ALTER TABLE open_runs ADD other_ids text[] NOT NULL DEFAULT '{}';
CREATE OR REPLACE VIEW live_runs AS SELECT open_runs.* FROM open_runs JOIN replicas ON replicas.id = replica
  WHERE seen_at > now() - interval '15 minutes';

CREATE INDEX ON runs USING gin (array_to_tsvector(ARRAY[trace_id, span_id] || other_ids));
CREATE INDEX ON runs (started_at) WHERE shadow_finding <> '';
CREATE INDEX ON runs (status, cost) WHERE status <> 'ok';
CREATE INDEX ON runs (cost);
CREATE INDEX ON runs (duration_ms);
CREATE INDEX ON runs ((model_calls + tool_calls), trace_hash);`;

const ROLL_UPS = `
${each(`${WITH_OUTCOMES} ${OTHER_ROLL_UPS}`, (table) => `TRUNCATE ${table}; ALTER TABLE ${table} ADD at_stake float8;`)}
${each(WITH_OUTCOMES, (table) => `ALTER TABLE ${table} ADD status text NOT NULL, ADD shadow_finding text NOT NULL;`)}
${each(
  "day month",
  (grain) => `
    CREATE TABLE user_classes_by_${grain} (task_class text NOT NULL, LIKE users_by_${grain} INCLUDING ALL);
    CREATE INDEX ON user_classes_by_${grain} (task_class, start);
    ALTER TABLE users_by_${grain} ADD tenant text NOT NULL;
    CREATE INDEX ON users_by_${grain} (tenant, start);`,
)}`;

export const FORMAT_2 = RUNS + ROLL_UPS;
