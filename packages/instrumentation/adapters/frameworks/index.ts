import type { Gate } from "../../gate/gate.ts";
import type { Leases } from "../../sharing/leases/leases.ts";
import { gateBundledBedrock } from "../bedrock/bundled.ts";
import { bedrock } from "../bedrock/client.ts";
import { installHooks } from "../loading/install-hooks.ts";
import { pQueue } from "../queues/index.ts";
import { blameSocketRefusal } from "../websocket/index.ts";
import { hookAiSdk } from "./ai-sdk.ts";
import { earlierAiSdk } from "./ai-sdk-6.ts";
import { langChain } from "./langchain.ts";
import { langGraph } from "./langgraph.ts";
import { mastra } from "./mastra.ts";
import { mcp } from "./mcp.ts";
import { openAiAgents } from "./openai-agents.ts";
import { blameBudget } from "./required-tool.ts";

/** Hooks the agent frameworks, and the other packages whose classes need a loader. It loads none of them. */
export function hookFrameworks(gate: Gate, leases: Leases): void {
  const { runtime } = gate;
  runtime.plugins.explainFailure = (run, error) => {
    blameBudget(run, error);
    blameSocketRefusal(run, error);
  };
  hookAiSdk(runtime);
  gateBundledBedrock(gate);
  const hooks = [
    langChain(runtime),
    langGraph(runtime),
    openAiAgents(runtime),
    ...mastra(runtime),
    ...mcp(leases),
    bedrock(gate),
    pQueue(runtime),
  ];
  installHooks(hooks, earlierAiSdk(runtime), runtime.warnings);
}
