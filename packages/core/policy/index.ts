export { explainClass, explainShared, type Setting } from "./explain.ts";
export { loadPolicy, POLICY_VARIABLE } from "./load-policy.ts";
export { definePolicy, type Policy, parsePolicy } from "./policy.ts";
export { PolicyError } from "./policy-error.ts";
export { printable } from "./printable.ts";
export {
  formatDuration,
  readCount,
  readFactor,
  readLongDuration,
  readMoney,
  readShare,
} from "./quantities.ts";
export { asPartOfTask } from "./resolve.ts";
export type * from "./resolved.ts";
export { type Advice, reviewPolicy } from "./review.ts";
export type { PolicyInput } from "./schema/policy.ts";
export type { CeilingsInput } from "./schema/run-settings.ts";
export { fold, nearestWord } from "./spelling.ts";
export { respellKind } from "./step-kinds.ts";
export { watchPolicy } from "./watch-policy.ts";
export { plainYaml } from "./yaml-syntax.ts";
