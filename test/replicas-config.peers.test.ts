import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse, parseAllDocuments } from "yaml";
import { parsePolicy } from "../packages/core/index.ts";
import { repositoryRoot, runProcess } from "./support/run-node.ts";

const folder = join(repositoryRoot, "collector-config");
const read = (name) => readFileSync(join(folder, name), "utf8");
const hostsOf = (collector) => collector.exporters.load_balancing.resolver.static.hostnames;
const secrets = { RUNLEDGER_TOKEN: "send", RUNLEDGER_READ_TOKEN: "read", POSTGRES_PASSWORD: "p@ss/" };

async function compose(file, env) {
  const args = ["-f", file, "config", "--format", "json"];
  const { stdout, stderr, code } = await runProcess("docker-compose", args, { cwd: folder, env });
  expect(code, stderr).toBe(0);
  return JSON.parse(stdout);
}

test("the compose file has each replica that the Collector lists, on a volume of its own", async () => {
  const { services } = await compose("compose.replicas.yaml", secrets);
  const replicas = hostsOf(parse(read("collector/load-balanced.yaml"))).map(
    (host) => services[host.split(":")[0]],
  );
  expect(
    new Set(replicas.map(({ volumes }) => volumes.find(({ target }) => target === "/data").source)).size,
  ).toBe(3);
  for (const { environment } of replicas) {
    const database = services[new URL(environment.RUNLEDGER_STORE).hostname];
    expect(environment.PGPASSWORD).toBe(database.environment.POSTGRES_PASSWORD);
  }
  const all = (key) => Object.values(services).flatMap((service) => service[key] ?? []);
  expect(new Set(all("ports").map((port) => port.host_ip))).toEqual(new Set(["127.0.0.1"]));
  expect(all("volumes").filter(({ type, source }) => type === "bind" && !existsSync(source))).toEqual([]);
});

test("Prometheus gets the token for reading, if there is one", async () => {
  const tokenUnder = async (env) => (await compose("compose.yaml", env)).secrets.runledger_token.environment;
  expect(await tokenUnder(secrets)).toBe("RUNLEDGER_READ_TOKEN");
  expect(await tokenUnder({ RUNLEDGER_TOKEN: "send" })).toBe("RUNLEDGER_TOKEN");
});

test("the Kubernetes manifests agree with one another and with the Collector's file", () => {
  const objects = readdirSync(join(folder, "kubernetes")).flatMap((name) =>
    parseAllDocuments(read(`kubernetes/${name}`)).map((document) => document.toJS()),
  );
  const named = (kind, name) => objects.find((each) => each.kind === kind && each.metadata.name === name);
  const pods = objects.flatMap(({ spec }) => spec?.template ?? []);
  for (const { spec } of objects.filter(({ kind }) => kind === "Service")) {
    const pod = pods.find(({ metadata }) => metadata.labels.app === spec.selector.app);
    const ports = pod.spec.containers[0].ports.map(({ containerPort }) => containerPort);
    expect(ports).toEqual(expect.arrayContaining(spec.ports.map(({ port }) => port)));
  }

  const { replicas, serviceName } = named("StatefulSet", "runledger").spec;
  const expected = parse(read("collector/load-balanced.yaml"));
  hostsOf(expected).splice(
    0,
    Infinity,
    ...Array.from({ length: replicas }, (_, n) => `runledger-${n}.${serviceName}:4317`),
  );
  expect(parse(named("ConfigMap", "runledger-collector").data["config.yaml"])).toEqual(expected);
  expect(
    parsePolicy(named("ConfigMap", "runledger").data["runledger.yaml"], "the ConfigMap").processor.forward,
  ).toEqual([]);
});
