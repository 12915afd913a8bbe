import type { Runtime } from "../../run/runtime.ts";
import type { Hook } from "../loading/hook.ts";
import { type Graph, isToolNode, toolsIn } from "./graph-shape.ts";
import { GraphWalk, inLoop, type Loop } from "./graph-walk.ts";

interface Runner {
  tick(options: unknown): Promise<void>;
}

/** Runs a graph to its end, however its output is read: `invoke`, `stream` and `streamEvents` all come here. */
type RunLoop = (this: Graph, parts: { loop?: Loop; runner?: Runner }) => Promise<void>;

const UNNAMED = "LangGraph";

const boundGraph = (runtime: Runtime, runLoop: RunLoop): RunLoop =>
  function (parts) {
    const agent = this.name === UNNAMED ? undefined : this.name;
    // Without a ToolNode a graph may run its tools in any way, and only the wire is sure to see them.
    const hooked = Object.values(this.nodes).some(isToolNode);
    const runTools = toolsIn(this);
    return inLoop(runtime, { agent, hooked, runTools }, async (run) => {
      const { loop, runner } = parts;
      if (!loop || !runner) return runLoop.call(this, parts);
      const walk = new GraphWalk(runtime, run, { graph: this, loop, hooked });
      const { tick } = runner;
      runner.tick = (options) => {
        walk.prepareStep();
        return tick.call(runner, options);
      };
      const { acceptPush } = loop;
      loop.acceptPush = async (...args) => {
        const task = await acceptPush?.apply(loop, args);
        if (task) walk.prepareCall(task);
        return task;
      };
      await runLoop.call(this, parts);
      walk.finish();
    });
  };

export const langGraph = (runtime: Runtime): Hook => ({
  package: "@langchain/langgraph",
  files: { esm: "dist/pregel/index.js", cjs: "dist/pregel/index.cjs" },
  className: "Pregel",
  methods: { _runLoop: (runLoop: RunLoop) => boundGraph(runtime, runLoop) },
});
