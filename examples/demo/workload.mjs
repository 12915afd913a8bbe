// The demo's jobs, and what the scripted model does with them.

const RUNS_PER_CLASS = 100;
const TENANTS = ["acme", "globex", "initech"];
/** How often the model tries a failing tool before it gives up. */
const PATIENCE = 45;

const CLASSES = [
  {
    taskClass: "support",
    tool: "look_up_order",
    ask: "Where is order",
    lookups: [1, 1, 0, 1, 2],
    tokens: 120,
  },
  { taskClass: "extraction", tool: "read_invoice", ask: "Total invoice", lookups: [1, 2, 1], tokens: 200 },
  {
    taskClass: "research",
    tool: "search_archive",
    ask: "Write report",
    lookups: [2, 3, 1, 4, 2, 3],
    tokens: 600,
  },
];

export const jobs = Array.from({ length: RUNS_PER_CLASS }).flatMap((_, index) =>
  CLASSES.map(({ taskClass, tool, ask, lookups, tokens }) => {
    // The archive is down for anything about 1998.
    const loops = taskClass === "research" && index % 20 === 7;
    return {
      taskClass,
      tool,
      loops,
      tenant: TENANTS[(index % 7) % TENANTS.length],
      question: `${ask} ${index + 1}${loops ? " on 1998" : ""}`,
      lookups: loops ? PATIENCE + (index % 9) : lookups[index % lookups.length],
      answerTokens: tokens + ((index * 37) % tokens),
    };
  }),
);

/** It loops slowly enough to watch, for longer than anybody will. */
export const runaway = {
  taskClass: "night-batch",
  tool: "search_archive",
  loops: true,
  tenant: "initech",
  question: "Index everything on 1998",
  lookups: 1500,
  answerTokens: 600,
  delayMs: 1000,
};

const byQuestion = new Map([...jobs, runaway].map((job) => [job.question, job]));

export function script({ prompt, turn, toolsOff }) {
  const { tool, loops, lookups, answerTokens, delayMs } = byQuestion.get(prompt);
  if (turn >= lookups || toolsOff) return { outputTokens: answerTokens };
  const query = loops ? prompt : `${prompt}, part ${turn + 1}`;
  return { toolCalls: [{ name: tool, arguments: { query } }], delayMs };
}
