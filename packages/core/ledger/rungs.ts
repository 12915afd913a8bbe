export const RUNGS = ["drop_tools", "skip_reflection", "cheaper_model", "final_answer"] as const;
/**
 * A stage of the ladder, on which a run gives things up as its budget is used.
 *
 * @example
 * if (run.rung === undefined) await polish(answer);
 */
export type Rung = (typeof RUNGS)[number];
