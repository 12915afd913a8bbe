import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { cli, repositoryRoot, runNode, runProcess } from "./support/run-node.ts";
import { tempFolder } from "./support/temp-folder.ts";

const folder = join(repositoryRoot, "collector-config");
const rulesFile = join(folder, "prometheus/rules.yaml");
const read = (name) => readFileSync(join(folder, name), "utf8");

async function succeeds(command, args, env?) {
  const { code, stdout, stderr } = await runProcess(command, args, { cwd: folder, env });
  expect(code, stdout + stderr).toBe(0);
  return stdout;
}

const promtool = (args, content) =>
  succeeds("promtool", [...args, join(tempFolder({ "input.yaml": stringify(content) }), "input.yaml")]);

describe("the alert rules", () => {
  const thresholds = {
    tail_ratio: 10,
    median_shift: 2,
    refusal_rate: 0.2,
    spend_per_hour: 50,
    open_run_spend: 5,
  };
  const bounds = [0, 0.009, 0.01, 0.029, 0.03, 0.99, 1, Number.POSITIVE_INFINITY];
  const runs = (count, usd) => Array(count).fill(usd);

  /** One replica's metrics over 80 minutes: `before` for the first 70, then `costs`. */
  function replica({ costs, before = costs, refused = 0, perHour = 1, openRun = 0 }, index) {
    const series = (name, value, labels = "", earlier = value) => ({
      series: `runledger_${name}{instance="${index}",task_class="research"${labels}}`,
      values: `${earlier}+0x69 ${value}+0x10`,
    });
    const upTo = (list, bound) => list.filter((usd) => usd <= bound).length;
    return [
      ...bounds.map((bound) => {
        const le = `,le="${Number.isFinite(bound) ? bound : "+Inf"}"`;
        return series("window_run_cost_usd_bucket", upTo(costs, bound), le, upTo(before, bound));
      }),
      ...Object.entries(thresholds).map(([kind, value]) =>
        series("alert_threshold", value, `,kind="${kind}"`),
      ),
      series("window_run_cost_usd_count", costs.length, "", before.length),
      series("window_refused_runs", refused),
      series("window_spend_usd_per_hour", perHour),
      series("open_run_max_spend_usd", openRun),
      series("alert_min_runs", 50),
    ];
  }

  const healthy = { costs: runs(20, 0.01) };
  const three = (fields) => Array(3).fill({ ...healthy, ...fields });

  // No replica has the minimum of 50 runs by itself.
  test.for([
    ["a healthy class", three({}), []],
    ["a tail that one replica holds", [healthy, healthy, { costs: runs(20, 1) }], ["TailRatio"]],
    ["a tail among a handful of runs", three({ costs: [0.01, 0.01, 1], refused: 3, perHour: 99 }), []],
    ["a median of zero", three({ costs: [...runs(20, 0), 1] }), []],
    ["a median that trebled", three({ costs: runs(20, 0.03), before: healthy.costs }), ["MedianShift"]],
    ["a median that trebled from a handful", three({ costs: runs(20, 0.03), before: [0.01] }), []],
    ["refusals on a quarter of the runs", three({ refused: 5 }), ["RefusalRate"]],
    ["refusals that are many on one replica only", [healthy, healthy, { ...healthy, refused: 10 }], []],
    ["spend that only the sum shows", three({ perHour: 20 }), ["SpendPerHour"]],
    ["three cheap open runs", three({ openRun: 2 }), []],
    ["one dear open run", [{ costs: [], openRun: 6 }], ["OpenRunSpend"]],
  ])("judge %s", async ([, replicas, firing]) => {
    const check = {
      expr: 'count by (alertname) (ALERTS{alertstate="firing", task_class="research"})',
      eval_time: "80m",
      exp_samples: firing.map((name) => ({ labels: `{alertname="Runledger${name}"}`, value: 1 })),
    };
    const tests = [{ interval: "1m", input_series: replicas.flatMap(replica), promql_expr_test: [check] }];
    await promtool(["test", "rules"], { rule_files: [rulesFile], evaluation_interval: "30s", tests });
  });

  test.for([
    ["a destination that keeps up", "0x20", "0x20", []],
    ["a pause of two minutes", "0x18 1 1", "0x20", []],
    ["a pause of ten minutes", "0x10 1x9", "0x20", ["DestinationPaused"]],
    ["a pause that has cost batches", "1x20", "0x18 500 900", ["DestinationPaused", "BatchesSkipped"]],
  ])("judge %s", async ([, paused, skipped, firing]) => {
    const input_series = [
      { series: 'runledger_forward_paused{destination="tempo"}', values: paused },
      { series: 'runledger_forward_skipped_bytes_total{destination="tempo"}', values: skipped },
    ];
    const check = {
      expr: 'count by (alertname) (ALERTS{alertstate="firing", destination="tempo"})',
      eval_time: "20m",
      exp_samples: firing.map((name) => ({ labels: `{alertname="Runledger${name}"}`, value: 1 })),
    };
    const tests = [{ interval: "1m", input_series, promql_expr_test: [check] }];
    await promtool(["test", "rules"], { rule_files: [rulesFile], evaluation_interval: "30s", tests });
  });

  test.for([
    ["a store that keeps up", "0.5x20", []],
    ["a store that has been down for four minutes", "0x16 60+60x3", []],
    ["a store that has been down for six", "0x14 60+60x5", ["StoreBehind"]],
    ["a store that has caught up", "0+60x18 0.5 0.5", []],
  ])("judge %s", async ([, values, firing]) => {
    const input_series = [{ series: 'runledger_store_lag_seconds{instance="a"}', values }];
    const check = {
      expr: 'count by (alertname) (ALERTS{alertstate="firing", instance="a"})',
      eval_time: "20m",
      exp_samples: firing.map((name) => ({ labels: `{alertname="Runledger${name}"}`, value: 1 })),
    };
    const tests = [{ interval: "1m", input_series, promql_expr_test: [check] }];
    await promtool(["test", "rules"], { rule_files: [rulesFile], evaluation_interval: "30s", tests });
  });
});

test("promtool accepts the scrape configuration and its rules", async () => {
  const config = parse(read("prometheus/prometheus.yml"));
  config.rule_files = config.rule_files.map((name) => join(folder, "prometheus", name));
  config.scrape_configs[0].authorization.credentials_file = join(tempFolder({ token: "secret" }), "token");
  await promtool(["check", "config"], config);
});

test("amtool accepts the Alertmanager configuration", async () => {
  await succeeds("amtool", ["check-config", "alertmanager.yaml"]);
});

test("the dashboard's queries parse, and read only rules that exist", async () => {
  const queries = JSON.parse(read("grafana/dashboard.json")).panels.flatMap((panel) =>
    panel.targets.map((target) => target.expr.replaceAll("$__rate_interval", "5m")),
  );
  const rules = queries.map((expr, index) => ({ record: `query_${index}`, expr }));
  await promtool(["check", "rules"], { groups: [{ name: "dashboard", rules }] });

  const recorded = parse(read("prometheus/rules.yaml")).groups[0].rules.map((rule) => rule.record);
  expect(recorded).toEqual(expect.arrayContaining(queries.join().match(/task_class:[\w:]+/g)));
});

test.for(["jaeger", "tempo"])(
  "the compose files with %s resolve, and publish on loopback",
  async (backend) => {
    const args = [
      "-f",
      "compose.yaml",
      "-f",
      `compose.${backend}.yaml`,
      "--profile",
      "gate",
      "config",
      "--format",
      "json",
    ];
    const { services } = JSON.parse(await succeeds("docker-compose", args, { RUNLEDGER_TOKEN: "secret" }));
    const all = (key) => Object.values(services).flatMap((service) => service[key] ?? []);

    expect(services.runledger.command).toEqual([`--forward=http://${backend}:4318`]);
    expect(services).toHaveProperty(backend);
    expect(services.gate.build.target).toBe("gate");
    expect(new Set(all("ports").map((port) => port.host_ip))).toEqual(new Set(["127.0.0.1"]));
    expect(all("volumes").filter(({ type, source }) => type === "bind" && !existsSync(source))).toEqual([]);
  },
);

test("the compose files' policy is valid", async () => {
  expect(await runNode([cli, "check"], { cwd: folder })).toMatchObject({ code: 0 });
});

test.for(readdirSync(join(folder, "collector")))("the pipelines of %s use just what it defines", (name) => {
  const config = parse(read(`collector/${name}`));
  for (const stage of ["receivers", "processors", "exporters"]) {
    const used = Object.values(config.service.pipelines).flatMap((pipeline) => pipeline[stage]);
    expect(new Set(used)).toEqual(new Set(Object.keys(config[stage])));
  }
});
