import type { core, ZodMiniType } from "zod/mini";
import type { Path } from "../policy-error.ts";
import { fold, nearestWord } from "../spelling.ts";
import { entriesOf, STRAY } from "./parts.ts";
import { policySchema } from "./policy.ts";

export interface Problem {
  path: Path;
  message: string;
}

type Issue = core.$ZodIssue;

/** Other tools' words for our keys. */
const SYNONYMS: Record<string, string> = {
  ceilings: "budget budgets caps",
  usd: "cost price dollars maxcost maxusd budget spend",
  wallClock: "timeout deadline time duration maxduration",
  toolCalls: "tools calls steps maxsteps",
  classes: "taskclasses tasks",
  route: "path url",
  as: "alias aliases",
  models: "prices pricing",
};

/** The keys that an object of the schema has, with the schema of each; `NAME` stands for the user's names. */
function childrenOf(schema: core.$ZodType): [string, core.$ZodType][] {
  const { def } = (schema as core.$ZodTypes)._zod;
  switch (def.type) {
    case "object":
      return Object.entries(def.shape);
    case "map":
      return [["NAME", def.valueType]];
    case "pipe":
      return [...childrenOf(def.in), ...childrenOf(def.out)];
    case "union":
      return def.options.flatMap(childrenOf);
    case "lazy":
      return childrenOf(def.getter());
    case "optional":
      return childrenOf(def.innerType);
    default:
      return [];
  }
}

/** Every place under `schema` where `key` may be written, nearest first. */
function homesOf(key: string, schema: core.$ZodType): string[] {
  const children = childrenOf(schema);
  const here = children.filter(([name]) => fold(name) === key).map(([name]) => name);
  const below = children.flatMap(([name, child]) => homesOf(key, child).map((home) => `${name}.${home}`));
  return [...here, ...below].sort((a, b) => a.split(".").length - b.split(".").length);
}

function schemaAt(root: core.$ZodType, path: Path): core.$ZodType {
  let at = root;
  for (const part of path) {
    if (typeof part === "string")
      at = childrenOf(at).find(([key]) => key === part || key === "NAME")?.[1] ?? at;
  }
  return at;
}

function explainStray(key: string, parent: core.$ZodType): string {
  const known = childrenOf(parent).map(([name]) => name);
  const folded = fold(key);
  const twin = known.find((name) => fold(name) === folded);
  if (twin) return `${twin} is already set under another spelling. Keep one of the two`;
  if (/^\d/.test(key))
    return "a comma inside { } ends the value before it. Write 1.50 or 1500, with no comma";
  if (/^\w+[:=]/.test(key))
    return `write a colon and a space after the key: ${key.replace(/\s*[:=]\s*/, ": ")}`;
  const likely =
    known.find((name) => SYNONYMS[name]?.split(" ").includes(folded)) ??
    nearestWord(key, known) ??
    known.find((name) => fold(name) === folded.replace(/^max|(ms|usd|seconds)$/, ""));
  const [below] = homesOf(folded, parent);
  if (below && !likely) return `this key is at the wrong level. Did you mean ${below}?`;
  if (likely) return `unknown key. Did you mean ${likely}?`;
  const homes = [...new Set(homesOf(folded, policySchema))].slice(0, 3);
  if (homes.length === 0) return `unknown key. The keys here are ${known.join(", ")}`;
  return `this key is at the wrong level. It belongs at ${homes.map((home) => (home.includes(".") ? home : "the top of the policy")).join(" or ")}`;
}

/** Whether a branch of a union failed only because the value has another branch's form. */
const isOtherForm = (issues: Issue[]): boolean =>
  issues.every(
    (issue) =>
      issue.path.length === 0 &&
      (issue.code === "invalid_union"
        ? issue.errors.every(isOtherForm)
        : issue.code === "invalid_type" || issue.code === "invalid_value"),
  );

function explainForm(input: unknown, expected: core.$ZodType): string {
  if (input === undefined) return "this key is missing";
  if (input === null || input === "") return "left empty. Give it a value, or remove the key";
  const found = Array.isArray(input) ? "a list" : entriesOf(input) ? "keys" : String(input).slice(0, 40);
  const keys = childrenOf(expected).map(([key]) => key);
  if (keys.length === 0) return `expected a single value, but found ${found}`;
  const wanted = keys.includes("NAME")
    ? "names, each with its settings"
    : `keys (${keys.slice(0, 6).join(", ")})`;
  return `expected ${wanted}, but found ${found}`;
}

function* explain(issues: Issue[], above: Path, root: core.$ZodType): Iterable<Problem> {
  for (const issue of issues) {
    const path = [...above, ...(issue.path as Path)];
    const branch = issue.code === "invalid_union" && issue.errors.find((inner) => !isOtherForm(inner));
    if (branch) yield* explain(branch, path, root);
    else if (issue.code === "unrecognized_keys") {
      for (const key of issue.keys.map((marked) => marked.slice(STRAY.length))) {
        yield { path: [...path, key], message: explainStray(key, schemaAt(root, path)) };
      }
    } else if (issue.code === "custom" && issue.input !== "" && issue.input !== undefined) {
      yield { path, message: issue.message };
    } else yield { path, message: explainForm(issue.input, schemaAt(root, path)) };
  }
}

/** Validates `data`, and puts each of zod's issues in the words of the policy. */
export function applySchema<Out>(
  schema: ZodMiniType<Out>,
  data: unknown,
): { value: Out } | { problems: Iterable<Problem> } {
  const result = schema.safeParse(data, { reportInput: true });
  return result.success ? { value: result.data } : { problems: explain(result.error.issues, [], schema) };
}
