import type { ZodMiniType } from "zod/mini";
import { classProblems, policyProblems } from "./cross-checks.ts";
import { formatPath, MAX_MISTAKES, PolicyError, type PolicyMistake } from "./policy-error.ts";
import { applySchema, type Problem } from "./schema/issues.ts";
import { type ClassSettings, type PolicySettings, policySchema } from "./schema/policy.ts";
import { redisUrl } from "./schema/pool.ts";
import { mode, overridesSchema } from "./schema/run-settings.ts";
import type { Source } from "./yaml-source.ts";

function validate<Out>(
  schema: ZodMiniType<Out>,
  source: Source,
  check?: (value: Out) => Iterable<Problem>,
): Out {
  const result = applySchema(schema, source.data);
  const mistakes: PolicyMistake[] = [];
  for (const { path, message } of "value" in result ? (check?.(result.value) ?? []) : result.problems) {
    mistakes.push({ file: source.file, line: source.lineOf?.(path), key: formatPath(path), message });
    if (mistakes.length === MAX_MISTAKES) break;
  }
  if ("value" in result && mistakes.length === 0) return result.value;
  throw new PolicyError(mistakes.sort((a, b) => (a.line ?? 0) - (b.line ?? 0)));
}

export const validatePolicy = (source: Source): PolicySettings =>
  validate(policySchema, source, policyProblems);

export const validateOverrides = (data: unknown): ClassSettings =>
  validate(overridesSchema, { data }, (settings) => classProblems(settings, []));

export const validateMode = (source: Source): "enforce" | "shadow" => validate(mode, source);

export const validateRedisUrl = (source: Source): string => validate(redisUrl, source);
