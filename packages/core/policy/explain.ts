import { formatUsd } from "../money.ts";
import { isSection, type Layer, layersOf } from "./layers.ts";
import type { Policy } from "./policy.ts";
import { formatPath, type Path } from "./policy-error.ts";
import { formatDuration } from "./quantities.ts";

/** One value that applies, and where it came from. */
export interface Setting {
  /** Such as `ceilings.usd`. */
  key: string;
  /** As it could be written in a policy; the secret parts of a URL are left out. */
  value: string;
  origin: Layer["origin"] | "RUNLEDGER_MODE" | "RUNLEDGER_REDIS_URL";
  line: number | undefined;
}

const percent = (share: number) => `${Number((share * 100).toPrecision(12))}%`;

/** By the setting's section and last key, since the keys between them may be the user's names. */
const FORMATS: [RegExp, (value: number) => string][] = [
  [/^(partitions|decay|reserve|confidence) |^ladder (?!slowTool)| (refusalRate|warnAt)$/, percent],
  [/ (usd|spendPerHour|openRunSpend)$/, formatUsd],
  [/ (wallClock|latency|slowTool|window|maxWait|idle|askFor|timeout)$|^retention /, formatDuration],
  [/ (tailRatio|medianShift)$/, (factor) => `${factor}x`],
  [/^processor .*Size$/, (bytes) => `${bytes}B`],
];

function formatValue(path: Path, value: unknown): string {
  const name = `${path[0]} ${path.at(-1)}`;
  if (value === Infinity || value === "" || (value === false && path[0] === "decay")) return "off";
  if (typeof value === "number" && path[0] === "limits" && path.at(-2) === "overrides")
    return formatUsd(value);
  if (typeof value === "number")
    return FORMATS.find(([pattern]) => pattern.test(name))?.[1](value) ?? `${value}`;
  if (path[0] === "processor" && path.at(-2) === "headers") return "(hidden)";
  if (/^(alerts webhook|pool (url|nodes)|processor (url|forward|\d+))$/.test(name)) {
    const hosts = [value].flat().map((url) => URL.canParse(`${url}`) && new URL(`${url}`));
    return hosts.map((url) => (url ? `${url.protocol}//${url.host}` : "(hidden)")).join(", ");
  }
  return Array.isArray(value) ? value.join(", ") : `${value}`;
}

function* leavesOf(value: unknown, path: Path): Iterable<[Path, unknown]> {
  const isListOfSections = Array.isArray(value) && value.some(isSection);
  if (value instanceof Map || isListOfSections) {
    for (const [key, child] of value.entries()) yield* leavesOf(child, [...path, key]);
  } else if (isSection(value)) {
    for (const [key, child] of Object.entries(value)) yield* leavesOf(child, [...path, key]);
  } else if (value !== undefined) yield [path, value];
}

/** What a leaf sets. A list under `kinds` gives each of its members a kind. */
function settingsIn(path: Path, value: unknown): [Path, unknown][] {
  const [section, kind, members] = path;
  if (section !== "kinds" || members === undefined || !Array.isArray(value)) return [[path, value]];
  return value.map((name) => [[members, name, "kind"], kind]);
}

function explainLayers(policy: Policy, layers: Layer[]): Setting[] {
  const sections = new Map<unknown, Map<string, Setting>>();
  for (const { origin, path: base, settings } of layers) {
    for (const [written, leaf] of leavesOf(settings, [])) {
      const line =
        origin === "built-in"
          ? undefined
          : policy.source.lineOf?.(origin.startsWith("preset") ? base : [...base, ...written]);
      for (const [path, value] of settingsIn(written, leaf)) {
        const section = sections.get(path[0]) ?? new Map<string, Setting>();
        sections.set(path[0], section);
        const key = formatPath(path);
        // `off` in place of a kind's decay replaces its keys, and they replace it.
        if (path[0] === "decay") {
          const whole = formatPath(path.slice(0, 2));
          for (const replaced of key === whole ? [`${whole}.share`, `${whole}.rate`] : [whole])
            section.delete(replaced);
        }
        section.set(key, { key, value: formatValue(path, value), origin, line });
      }
    }
  }
  const rank = ([name]: [unknown, Map<string, Setting>]) => (name === "ceilings" ? 0 : 1);
  return [...sections].sort((a, b) => rank(a) - rank(b)).flatMap(([, section]) => [...section.values()]);
}

/** Every value that applies to a task class, or with no class to the runs that get the defaults. */
export function explainClass(policy: Policy, taskClass: string | undefined): Setting[] {
  const { forcedMode } = policy;
  return explainLayers(policy, layersOf(policy.settings, taskClass)).map((setting) =>
    setting.key === "mode" && forcedMode
      ? { key: "mode", value: forcedMode, origin: "RUNLEDGER_MODE", line: undefined }
      : setting,
  );
}

/** The values that belong to no task class. */
export function explainShared(policy: Policy): Setting[] {
  const { $schema, mode, defaults, classes, tools, alerts, ...shared } = policy.settings;
  const fromEnvironment = policy.pool.url !== (shared.pool === "memory" ? undefined : shared.pool?.url);
  const settings = explainLayers(policy, [
    { origin: "policy", path: [], settings: shared as Layer["settings"] },
  ]);
  if (!fromEnvironment) return settings;
  const url: Setting = {
    key: "pool.url",
    value: formatValue(["pool", "url"], policy.pool.url),
    origin: "RUNLEDGER_REDIS_URL",
    line: undefined,
  };
  return [...settings.filter(({ key }) => key !== url.key), url];
}
