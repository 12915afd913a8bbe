import { routeParams } from "./match.ts";
import type { Path } from "./policy-error.ts";
import type { Problem } from "./schema/issues.ts";
import type { ClassSettings, PolicySettings } from "./schema/policy.ts";
import { fold, nearestWord } from "./spelling.ts";
import { STEP_KINDS } from "./step-kinds.ts";

/** A kind of the user's own is fine, unless it reads like a slip that would leave a built-in one unbounded. */
function* kindProblems(settings: ClassSettings, path: Path): Iterable<Problem> {
  const uses: [string | undefined, Path][] = [];
  for (const section of ["kinds", "partitions", "decay"] as const) {
    for (const kind of settings[section]?.keys() ?? []) uses.push([kind, [section, kind]]);
  }
  for (const [name, { kind }] of settings.tools ?? []) uses.push([kind, ["tools", name, "kind"]]);
  for (const [kind, at] of uses) {
    const likely = kind && nearestWord(kind, STEP_KINDS, 1);
    if (!likely || likely === kind) continue;
    const message = `${kind} is not a built-in step kind. Did you mean ${likely}? A kind of your own needs a name less like it`;
    yield { path: [...path, ...at], message };
  }
}

const CAUSES = [
  ...["default", "usd", "tokens", "toolCalls", "retries", "wallClock", "loops", "limits", "lease", "award"],
  ...["stopped", "unpriced", "pool"],
];

function* messageProblems({ exhaustedMessage }: ClassSettings, path: Path): Iterable<Problem> {
  for (const cause of exhaustedMessage?.keys() ?? []) {
    if (CAUSES.includes(cause.split(".")[0] as string)) continue;
    const likely = nearestWord(cause, CAUSES);
    const fix = likely ? `Did you mean ${likely}?` : `Write one of: ${CAUSES.join(", ")}`;
    yield { path: [...path, "exhaustedMessage", cause], message: `no refusal has this cause. ${fix}` };
  }
}

/** One of our keys, indented a level too far, can pass for one of the user's names and so cap nothing. */
function* misplaced(key: string, names: Map<string, unknown> | undefined, path: Path): Iterable<Problem> {
  for (const name of names?.keys() ?? []) {
    const message = `this key is at the wrong level: here it would be a name. Move it out of ${path.at(-1)}`;
    if (fold(name) === key) yield { path: [...path, name], message };
  }
}

/** Mistakes between the keys of one class, of the defaults, or of a run's overrides. */
export function* classProblems(settings: ClassSettings, path: Path): Iterable<Problem> {
  yield* kindProblems(settings, path);
  yield* messageProblems(settings, path);
  yield* misplaced("ceilings", settings.tools, [...path, "tools"]);
  yield* misplaced("reserve", settings.partitions, [...path, "partitions"]);
  if (settings.reserve?.verification === 1) {
    yield { path: [...path, "reserve"], message: "a reserve of 100% leaves nothing to verify. Write less" };
  }
  for (const members of ["tools", "nodes", "agents"] as const) {
    const kindOf = new Map<string, string>();
    for (const [kind, listed] of settings.kinds ?? []) {
      for (const name of listed[members] ?? []) {
        const other = kindOf.get(name) ?? (members === "tools" ? settings.tools?.get(name)?.kind : undefined);
        const message = `${name} already has the kind ${other}. Keep one of the two`;
        if (other && other !== kind) yield { path: [...path, "kinds", kind, members], message };
        kindOf.set(name, kind);
      }
    }
  }
  const isEmpty = (value: unknown) => (value instanceof Map ? value.size : (value as unknown[]).length) === 0;
  for (const [i, rule] of settings.match?.entries() ?? []) {
    if (Object.keys(rule).length > 0 && !Object.values(rule).some(isEmpty)) continue;
    yield {
      path: [...path, "match", i],
      message: "this rule is empty. Give it a route, header, agent or model",
    };
  }
}

function* paramProblems(settings: ClassSettings, path: Path, classes: ClassSettings[]): Iterable<Problem> {
  for (const key of ["tenant", "user"] as const) {
    const param = settings[key]?.param;
    if (param === undefined) continue;
    const routes = classes.flatMap(({ match = [] }) => match.flatMap(({ route = [] }) => route));
    if (routes.some((route) => routeParams(route).includes(param))) continue;
    yield { path: [...path, key, "param"], message: `no route under match has the parameter :${param}` };
  }
}

function* modelProblems(models: NonNullable<PolicySettings["models"]>): Iterable<Problem> {
  const seen = new Set<string>();
  for (const [name, { as, maxOutputTokens, ...rates }] of models) {
    const problem = (message: string) => ({ path: ["models", name], message });
    const priced = Object.keys(rates).length > 0;
    if (seen.has(name.toLowerCase()))
      yield problem("already listed in another letter case. Keep one of the two");
    seen.add(name.toLowerCase());
    if (as && priced) yield problem("an alias takes its prices from `as`. Keep either `as` or the prices");
    else if (as?.length === 0) yield problem("`as` is empty. List the models that the alias can stand for");
    else if (priced || !(as || maxOutputTokens)) {
      const missing = (["input", "output"] as const).filter((key) => rates[key] === undefined).join(" and ");
      if (missing)
        yield problem(`${missing} must be priced too, in US dollars per million tokens (0 if free)`);
    }
  }
}

/** Mistakes that no single key shows. */
export function* policyProblems(policy: PolicySettings): Iterable<Problem> {
  const { tools, defaults = {}, classes = new Map<string, ClassSettings>() } = policy;
  yield* classProblems({ tools }, []);
  yield* misplaced("defaults", classes, ["classes"]);
  yield* classProblems(defaults, ["defaults"]);
  yield* paramProblems(defaults, ["defaults"], [...classes.values()]);
  for (const [name, settings] of classes) {
    yield* classProblems(settings, ["classes", name]);
    yield* paramProblems(settings, ["classes", name], [settings]);
  }
  if (policy.models) yield* modelProblems(policy.models);
  for (const name of policy.gate?.upstreams?.keys() ?? []) {
    if (/^(?!(metrics|runs|healthz|readyz)$)\w[\w.-]*$/.test(name)) continue;
    const message = "a name begins a path, so it is one word, and not metrics, runs, healthz or readyz";
    yield { path: ["gate", "upstreams", name], message };
  }
}
