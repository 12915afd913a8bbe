import type { Path } from "./policy-error.ts";
import type { ClassSettings, PolicySettings } from "./schema/policy.ts";

/** Settings from one place. A later layer beats an earlier one, key by key. */
export interface Layer {
  origin: "built-in" | "policy" | "defaults" | "class" | "code" | `preset ${string}`;
  /** Where it stands in the policy. */
  path: Path;
  settings: ClassSettings;
}

const BUILT_IN = {
  mode: "enforce",
  ladder: { dropTools: 0.6, skipReflection: 0.75, cheaperModel: 0.85, finalAnswer: 0.95, slowTool: 10_000 },
  confidence: { threshold: 0.8, margin: 0.1 },
  loops: "flag",
  keepBack: true,
  minOutputTokens: { plain: 64, reasoning: 1024 },
  maxWait: 600_000,
  idle: 120_000,
  atCeiling: "answer",
  askFor: 600_000,
  alerts: {
    window: 3_600_000,
    minRuns: 50,
    tailRatio: 10,
    medianShift: 2,
    refusalRate: 0.1,
    spendPerHour: Infinity,
    openRunSpend: Infinity,
  },
} satisfies ClassSettings;

export const USUAL_DECAY = { share: 0.6, rate: 0.2 };

const PRESETS = {
  explore: { decay: new Map([["retrieval", USUAL_DECAY]]) },
  verify: { reserve: { verification: 0.25 } },
} satisfies Record<string, ClassSettings>;

/** A preset gives way to the keys that are written beside it. */
function withPresets(origin: Layer["origin"], path: Path, settings: ClassSettings | undefined): Layer[] {
  if (!settings) return [];
  const presets = (settings.preset ?? []).map(
    (name): Layer => ({ origin: `preset ${name}`, path: [...path, "preset"], settings: PRESETS[name] }),
  );
  return [...presets, { origin, path, settings }];
}

export function layersOf(
  policy: PolicySettings,
  taskClass: string | undefined,
  code?: ClassSettings,
): Layer[] {
  const { mode, tools, alerts } = policy;
  return [
    { origin: "built-in", path: [], settings: BUILT_IN },
    { origin: "policy", path: [], settings: { mode, tools, alerts } },
    ...withPresets("defaults", ["defaults"], policy.defaults),
    ...(taskClass === undefined
      ? []
      : withPresets("class", ["classes", taskClass], policy.classes?.get(taskClass))),
    ...withPresets("code", [], code),
  ];
}

export const isSection = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

function merge(under: unknown, over: unknown): unknown {
  if (over === undefined) return under;
  if (under instanceof Map && over instanceof Map) {
    const merged = new Map(under);
    for (const [name, value] of over) merged.set(name, merge(under.get(name), value));
    return merged;
  }
  if (!isSection(under) || !isSection(over)) return over;
  const merged = { ...under };
  for (const key in over) merged[key] = merge(under[key], over[key]);
  return merged;
}

/** Every key that any form of a setting has, each optional. A shorthand such as `off` sets only some of them. */
export type Fullest<T> = {
  [Key in T extends unknown ? keyof T : never]?: Extract<T, { [K in Key]?: unknown }>[Key];
};

export type Merged = Omit<ClassSettings, keyof typeof BUILT_IN> &
  Required<{
    [Key in "mode" | "loops" | "keepBack" | "maxWait" | "idle" | "atCeiling" | "askFor"]: NonNullable<
      ClassSettings[Key]
    >;
  }> & {
    [Key in "ladder" | "confidence" | "minOutputTokens" | "alerts"]: Fullest<
      NonNullable<ClassSettings[Key]>
    > &
      (typeof BUILT_IN)[Key];
  };

/** The built-in layer comes first, so each of its keys has a value. */
export const mergeLayers = (layers: Layer[]): Merged =>
  layers.reduce<unknown>((merged, layer) => merge(merged, layer.settings), undefined) as Merged;
