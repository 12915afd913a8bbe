import { budgetErrorIn } from "../../run/budget-error.ts";
import type { Runtime } from "../../run/runtime.ts";
import type { Scope } from "../../run/scope.ts";
import { WireTools } from "../../run/wire-tools.ts";
import type { Hook } from "../loading/hook.ts";
import { beginLoop } from "./agent-loop.ts";
import { hookedTool, REFUSED } from "./hooked-tool.ts";
import { agentRound } from "./skipped-agent.ts";

interface Agent {
  name: string;
  handoffs?: (Agent | { toolName: string })[];
}

interface Tool {
  name: string;
  invoke?(context: unknown, input: string, details?: { toolCall?: { callId?: string } }): Promise<unknown>;
}

interface Runner {
  on(event: "agent_start" | "agent_handoff", listener: (context: unknown, agent: Agent) => void): void;
  on(event: "agent_tool_start", listener: (context: unknown, agent: Agent, tool: Tool) => void): void;
}

/** A streamed result has `completed`. */
type Result = { completed?: Promise<void> };
type RunAgent = (this: Runner, agent: Agent, ...rest: unknown[]) => Promise<Result>;

/**
 * How the SDK, by default, reports an error that a tool threw. A failure that a custom `errorFunction` has worded
 * is not recorded as an error.
 */
const TOOL_FAILED = "An error occurred while running the tool.";

function boundRunner(runtime: Runtime, runAgent: RunAgent): RunAgent {
  const listened = new WeakSet<Runner>();
  /** For the scope of each loop, what a handoff does to it. */
  const handoffs = new WeakMap<Scope, (agent: Agent) => void>();

  return async function (agent, ...rest) {
    if (!listened.has(this)) {
      listened.add(this);
      this.on("agent_start", (_context, active) => handoffs.get(runtime.scope)?.(active));
      this.on("agent_handoff", (_context, from) => forgetHandoffCalls(runtime.scope, from));
      this.on("agent_tool_start", (_context, _agent, tool) => meterNextCall(runtime, tool));
    }
    const { kind, round } = runtime.scope;
    const loop = beginLoop(runtime, { agent: agent?.name, hooked: true });
    const fail = (error: unknown) => loop.end({ error });
    try {
      const result = await runtime.telemetry.withContext(loop.context, () => {
        // The SDK runs all of a loop's agents in one context, so its scope is changed in place.
        const scope = runtime.scope;
        let active = agent?.name;
        handoffs.set(scope, ({ name }) => {
          if (name === active) return;
          active = name;
          const own = loop.run.ledger.policy.agentKinds.get(name);
          // An agent that has been handed the run owes the answer, so nothing can stand in for it.
          Object.assign(scope, own ? agentRound(own, () => undefined) : { kind, round });
        });
        return runAgent.call(this, agent, ...rest);
      });
      if (result.completed) result.completed.then(() => loop.end(), fail);
      else loop.end();
      return result;
    } catch (error) {
      fail(error);
      throw error;
    }
  };
}

/** On the wire a handoff looks like a tool call. It runs nothing and cannot be refused, so it is not one. */
function forgetHandoffCalls(scope: Scope, { handoffs = [] }: Agent): void {
  for (const to of handoffs) {
    const name = "toolName" in to ? to.toolName : `transfer_to_${to.name.replace(/[^a-z0-9]/gi, "_")}`;
    scope.run?.feature(WireTools).claim(name, undefined, "");
  }
}

/**
 * The SDK finds a tool's parser and its MCP approvals by the identity of `invoke`. So that is replaced
 * only from the event that announces a call until the call, which follows at once.
 */
function meterNextCall(runtime: Runtime, tool: Tool): void {
  const { name, invoke } = tool;
  // Computer, shell and patch tools have no `invoke`, and so cannot be refused one by one.
  if (!invoke) return;
  const restore = () => {
    if (tool.invoke === metered) tool.invoke = invoke;
  };
  const metered: typeof invoke = async (context, input, details) => {
    restore();
    const failed = (result: unknown) => typeof result === "string" && result.startsWith(TOOL_FAILED);
    const call = { name, args: input, callId: details?.toolCall?.callId, seenBy: "openai-agents", failed };
    try {
      return await hookedTool(runtime, call, () => invoke.call(tool, context, input, details));
    } catch (error) {
      if (budgetErrorIn(error)) return REFUSED;
      throw error;
    }
  };
  if (Reflect.set(tool, "invoke", metered)) queueMicrotask(restore);
}

export const openAiAgents = (runtime: Runtime): Hook => ({
  package: "@openai/agents-core",
  files: { esm: "dist/run.mjs", cjs: "dist/run.js" },
  className: "Runner",
  methods: { run: (run: RunAgent) => boundRunner(runtime, run) },
});
