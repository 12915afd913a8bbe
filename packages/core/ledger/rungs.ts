export const RUNGS = ["drop_tools", "skip_reflection", "cheaper_model", "final_answer"] as const;
export type Rung = (typeof RUNGS)[number];
