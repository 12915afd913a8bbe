export { CLAUDE_SINCE, GPT_SINCE, type PictureRule } from "./facts.ts";
export { capKeeping, LEAST_THINKING_BUDGET, LEAST_THINKING_CAP } from "./thinking-budget.ts";
export {
  cachesSettings,
  claudeVersion,
  type ModelTraits,
  outputLimit,
  traitsOf,
  uncappedOutput,
} from "./traits.ts";
