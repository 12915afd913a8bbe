import { familyPriceNotice } from "../prices/index.ts";
import { TOKEN_CLASSES } from "../usage.ts";
import type { Policy } from "./policy.ts";
import type { ClassPolicy } from "./resolved.ts";
import { STEP_KINDS } from "./step-kinds.ts";

/** Something in a valid policy that will not do what its author probably means. */
export interface Advice {
  kind: "uncapped" | "unusable_reserve" | "unused_kind" | "unpriced_model" | "loose_match" | "dearer_model";
  message: string;
  /** The task classes that it concerns; `undefined` stands for the defaults. Empty for all of them. */
  classes: (string | undefined)[];
}

type Note = Pick<Advice, "kind" | "message">;

function* budgetNotes({
  ceilings,
  reserve,
  tools,
  nodeKinds,
  agentKinds,
  partitions,
  decay,
}: ClassPolicy): Iterable<Note> {
  const spending = [ceilings.usd, ceilings.tokens, ...TOKEN_CLASSES.map((name) => ceilings[name])];
  if (spending.every((ceiling) => ceiling === Infinity)) {
    yield {
      kind: "uncapped",
      message: "No usd or tokens ceiling applies, so spending is observed but not limited.",
    };
  }
  const kinds = [
    ...[...tools.values()].map((tool) => tool.kind),
    ...nodeKinds.values(),
    ...agentKinds.values(),
  ];
  for (const kind of [...partitions.keys(), ...decay.keys()]) {
    if (STEP_KINDS.includes(kind) || kinds.includes(kind)) continue;
    const message = `${kind} is not a built-in step kind and no tool, node or agent has it, so it bounds only step(${JSON.stringify(kind)}, ...) in code.`;
    yield { kind: "unused_kind", message };
  }
  if (reserve > 0 && !kinds.includes("verification")) {
    const message =
      "No tool, node or agent has the kind verification, so no step can use the reserve " +
      'unless the code calls step("verification", ...). List one under kinds.verification.';
    yield { kind: "unusable_reserve", message };
  }
  if ((partitions.get("verification") ?? 1) < reserve) {
    const message =
      "partitions.verification is below the reserve, so no step can use the rest of it. Raise the partition.";
    yield { kind: "unusable_reserve", message };
  }
}

function* priceNotes(policy: Policy, models: Iterable<string | undefined>, at: number): Iterable<Note> {
  for (const model of models) {
    if (model === undefined) continue;
    const price = policy.prices.find({ model, provider: "", at });
    // An alias without a price is reported through the target that has none.
    const targets = policy.settings.models?.get(model)?.as;
    if (!price && !targets?.some((target) => !policy.settings.models?.get(target)?.as)) {
      const line = `${JSON.stringify(model)}: { input: USD_PER_MILLION, output: USD_PER_MILLION }`;
      yield {
        kind: "unpriced_model",
        message: `${model} has no price, so it is refused under a usd ceiling. Add under models: ${line}`,
      };
    } else if (price?.match === "family") {
      yield { kind: "loose_match", message: familyPriceNotice(model, price) };
    } else if (price?.match === "loose") {
      const message = `${model} is not in the catalogue, and is priced as ${price.model} at ${price.provider}. If that is wrong, price it under models.`;
      yield { kind: "loose_match", message };
    }
  }
}

function* modelNotes(
  policy: Policy,
  { kindModels, ladder, confidence }: ClassPolicy,
  at: number,
): Iterable<Note> {
  const swaps = [...ladder.models].filter(([model]) => model !== "*");
  if (confidence.strong && confidence.cheap) swaps.push([confidence.strong, confidence.cheap]);
  yield* priceNotes(
    policy,
    [...kindModels.values(), ...ladder.models.values(), ...swaps.flat(), confidence.cheap, confidence.strong],
    at,
  );
  for (const swap of swaps) {
    const [from, to] = swap.map((model) =>
      policy.prices.find({ model, provider: "", at })?.worstRates(0, {}),
    );
    if (from && to && to.input >= from.input && to.output >= from.output) {
      yield {
        kind: "dearer_model",
        message: `${swap[1]} is named as the cheap model for ${swap[0]}, but costs no less.`,
      };
    }
  }
}

/** Reviews the policy's models and the given task classes, at the prices of `at`. */
export function reviewPolicy(policy: Policy, classes: (string | undefined)[], at: number): Advice[] {
  const advice = new Map<string, Advice>();
  const listed = [...(policy.settings.models ?? [])].flatMap(([model, { as = [] }]) => [model, ...as]);
  for (const taskClass of classes) {
    const resolved = policy.forClass(taskClass);
    for (const note of [...budgetNotes(resolved), ...modelNotes(policy, resolved, at)]) {
      const known = advice.get(note.message) ?? { ...note, classes: [] };
      if (known.classes.length === 0 || known.classes.at(-1) !== taskClass) known.classes.push(taskClass);
      advice.set(note.message, known);
    }
  }
  for (const note of priceNotes(policy, listed, at)) advice.set(note.message, { ...note, classes: [] });
  return [...advice.values()];
}
