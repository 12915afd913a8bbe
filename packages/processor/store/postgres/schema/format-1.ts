const rollUps = (name: string, labels: string[], grains: string[]) =>
  grains
    .map(
      (grain) => `CREATE TABLE ${name}_by_${grain} (
        ${labels.map((label) => `${label} NOT NULL`).join(", ")}, price_version text NOT NULL,
        LIKE roll_up INCLUDING STORAGE, PRIMARY KEY (start, stored_month, key));`,
    )
    .join("\n");

// Amounts are doubles, as they are in the processor: whole numbers are exact, and no span can overflow one.
const TABLES = `
CREATE TABLE replicas (
  id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, folder text NOT NULL UNIQUE, bookmark text, seen_at timestamptz);
CREATE TABLE alerts (holder text NOT NULL, term int NOT NULL, held_until timestamptz NOT NULL, state text);
INSERT INTO alerts VALUES ('', 0, '-infinity', NULL);

CREATE TYPE share AS (
  cost float8, estimated_cost float8, unpriced_calls float8, unpriced_tokens float8, loose_calls float8,
  input float8, cache_read float8, cache_write float8, output float8, reasoning float8, steps float8,
  serves int, model text, provider text);

CREATE TABLE runs (
  started_at timestamptz NOT NULL, ended_at timestamptz NOT NULL, stored_at timestamptz NOT NULL,
  trace_hash float8 NOT NULL, started_ms float8 NOT NULL, cost float8 NOT NULL,
  task_class text NOT NULL, tenant text NOT NULL, user_id text NOT NULL, entry_point text NOT NULL,
  service text NOT NULL, service_version text NOT NULL, price_version text NOT NULL,
  status text NOT NULL, exceeded text NOT NULL,
  cost_unknown bool NOT NULL, refused bool NOT NULL, shadowed bool NOT NULL, has_steps bool NOT NULL, repriced bool NOT NULL,
  pathologies int NOT NULL, replica int NOT NULL, number float8 NOT NULL,
  estimated_cost float8 NOT NULL, unpriced_calls float8 NOT NULL, unpriced_tokens float8 NOT NULL,
  loose_calls float8 NOT NULL, input float8 NOT NULL, cache_read float8 NOT NULL, cache_write float8 NOT NULL,
  output float8 NOT NULL, reasoning float8 NOT NULL, duration_ms float8 NOT NULL, model_calls float8 NOT NULL,
  tool_calls float8 NOT NULL, retries float8 NOT NULL, reflections float8 NOT NULL, refusals float8 NOT NULL,
  fan_out float8 NOT NULL, success float8, ceiling float8,
  trace_id text NOT NULL, span_id text NOT NULL, job_id text NOT NULL, details text NOT NULL, shares share[] NOT NULL
) PARTITION BY RANGE (stored_at);
CREATE INDEX ON runs (trace_hash);
CREATE INDEX ON runs (started_at);
CREATE INDEX ON runs (stored_at);
CREATE INDEX ON runs (task_class, cost);
CREATE INDEX ON runs (task_class, cost) WHERE pathologies <> 0;
CREATE INDEX ON runs (started_at) WHERE shadowed;
CREATE INDEX ON runs (tenant, started_at);
CREATE INDEX ON runs (user_id, started_at);

CREATE TABLE steps (
  stored_at timestamptz NOT NULL, trace_hash float8 NOT NULL, span_id text NOT NULL,
  format int NOT NULL, names text NOT NULL, run bytea NOT NULL
) PARTITION BY RANGE (stored_at);
CREATE INDEX ON steps (trace_hash);

-- The runs that have come (1) or gone (-1) since the roll-ups were last brought up to date.
CREATE TABLE unrolled (sign int NOT NULL, LIKE runs);

CREATE TABLE open_runs (
  replica int NOT NULL, trace_id text NOT NULL, span_id text NOT NULL, started_at timestamptz NOT NULL,
  cost float8 NOT NULL, task_class text NOT NULL, tenant text NOT NULL, user_id text NOT NULL,
  entry_point text NOT NULL, service text NOT NULL, service_version text NOT NULL,
  job_id text NOT NULL, summary text NOT NULL, record text, PRIMARY KEY (trace_id, span_id, replica));
-- A replica that is gone for good would have stored these as incomplete by now.
CREATE VIEW live_runs AS SELECT open_runs.* FROM open_runs JOIN replicas ON replicas.id = replica
  WHERE seen_at > now() - interval '15 minutes';

CREATE TABLE roll_up (
  start timestamptz NOT NULL, runs float8 NOT NULL, cost float8 NOT NULL, first_at float8, last_at float8,
  unknown_cost_runs float8, estimated_cost float8, unpriced_calls float8, unpriced_tokens float8, loose_calls float8,
  refused_runs float8, input float8, cache_read float8, cache_write float8, output float8, reasoning float8,
  duration_ms float8, steps float8, fan_out float8, max_cost float8,
  stored_month timestamptz NOT NULL, key bigint NOT NULL, ceiling float8[],
  cost_bins text, pathology_bins text, token_bins text, duration_bins text, step_bins text, fan_out_bins text);
ALTER TABLE roll_up ALTER cost_bins SET STORAGE EXTERNAL, ALTER token_bins SET STORAGE EXTERNAL,
  ALTER duration_bins SET STORAGE EXTERNAL, ALTER step_bins SET STORAGE EXTERNAL;
${rollUps("classes", ["task_class text"], ["hour", "day", "month"])}
${rollUps("releases", ["task_class text", "entry_point text", "service text", "service_version text"], ["day", "month"])}
${rollUps("tenants", ["tenant text"], ["day", "month"])}
${rollUps("tenant_classes", ["tenant text", "task_class text"], ["day", "month"])}
${rollUps("users", ["user_id text"], ["day", "month"])}
${rollUps("models", ["serves int", "model text", "provider text", "task_class text"], ["day", "month"])}
${rollUps("tenant_models", ["serves int", "model text", "provider text", "tenant text"], ["day", "month"])}
CREATE INDEX ON users_by_day (user_id, start);
CREATE INDEX ON users_by_month (user_id, start);
DROP TABLE roll_up;

-- Adds up the counts of equal bins. Each number in the text is a count times 65536, plus a bin.
CREATE FUNCTION added_bins(bins text) RETURNS text LANGUAGE sql IMMUTABLE STRICT AS $$
  SELECT string_agg((count * 65536 + bin)::text, ' ') FROM (
    SELECT entry & 65535 AS bin, sum((entry >> 16)::float8)::bigint AS count
    FROM unnest(string_to_array(bins, ' ')::bigint[]) AS entry GROUP BY 1) AS added
  WHERE count <> 0 $$;`;

/** By way of text, since a cast from a double keeps only 15 digits. */
const usd = (nanos: string) => `${nanos}::text::numeric * 0.000000001`;
const tokens = (
  of: string,
) => `${of}.input::numeric AS input_tokens, ${of}.cache_read::numeric AS cache_read_tokens,
  ${of}.cache_write::numeric AS cache_write_tokens, ${of}.output::numeric AS output_tokens,
  ${of}.reasoning::numeric AS reasoning_tokens`;

/**
 * These are documented: a later format may add columns, and must keep the rest. Money is exact, and the five token
 * counts are disjoint. Where `cost_unknown` is true, `cost_usd` is null, or only what the run's tools cost.
 */
const VIEWS = `
CREATE SCHEMA IF NOT EXISTS runledger;

CREATE VIEW runledger.runs AS SELECT
  trace_id, span_id, started_at, duration_ms, task_class, tenant, user_id, entry_point, service, service_version,
  status, exceeded, success,
  CASE WHEN cost > 0 OR NOT cost_unknown THEN ${usd("cost")} END AS cost_usd, cost_unknown,
  ${usd("estimated_cost")} AS estimated_usd, unpriced_calls::numeric, ${usd("ceiling")} AS ceiling_usd, ${tokens("runs")},
  model_calls::numeric, tool_calls::numeric, retries::numeric, refused, price_version
FROM runs;

CREATE VIEW runledger.run_models AS SELECT
  trace_id, span_id, started_at, task_class, tenant, user_id, entry_point, service, service_version,
  share.provider, share.model, share.steps::numeric AS calls, ${usd("share.cost")} AS cost_usd,
  ${usd("share.estimated_cost")} AS estimated_usd, share.unpriced_calls::numeric, ${tokens("share")}
FROM runs, unnest(shares) AS share WHERE share.serves & 4 > 0;

CREATE VIEW runledger.daily_spend AS SELECT
  day, tenant, provider, model, steps::numeric AS calls, ${usd("cost")} AS cost_usd,
  ${usd("estimated_cost")} AS estimated_usd, unpriced_calls::numeric, ${tokens("days")}
FROM (
  SELECT (start AT TIME ZONE 'UTC')::date AS day, tenant, provider, model, sum(steps) AS steps, sum(cost) AS cost,
    sum(estimated_cost) AS estimated_cost, sum(unpriced_calls) AS unpriced_calls, sum(input) AS input,
    sum(cache_read) AS cache_read, sum(cache_write) AS cache_write, sum(output) AS output, sum(reasoning) AS reasoning
  FROM (
    SELECT start, tenant, provider, model, serves, runs, steps, cost, estimated_cost, unpriced_calls,
      input, cache_read, cache_write, output, reasoning FROM tenant_models_by_day
    UNION ALL
    SELECT started_at, tenant, provider, model, serves, sign, sign * s.steps, sign * s.cost, sign * s.estimated_cost,
      sign * s.unpriced_calls, sign * s.input, sign * s.cache_read, sign * s.cache_write, sign * s.output,
      sign * s.reasoning FROM unrolled, unnest(shares) AS s) AS parts
  WHERE serves & 4 > 0 GROUP BY 1, 2, 3, 4 HAVING sum(runs) > 0) AS days;

CREATE VIEW runledger.open_runs AS SELECT
  trace_id, span_id, started_at, task_class, tenant, user_id, entry_point, service, service_version,
  ${usd("cost")} AS cost_usd
FROM live_runs;`;

export const FORMAT_1 = TABLES + VIEWS;
