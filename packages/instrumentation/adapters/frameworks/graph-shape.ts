interface GraphNode {
  bound?: object;
  /** Where the node's `Command` may lead. */
  ends?: string[];
}

/** The parts of a compiled LangGraph graph that we read. */
export interface Graph {
  name?: string;
  nodes: Record<string, GraphNode>;
  builder?: {
    allEdges?: Iterable<[from: string, to: string]>;
    /** Each node's conditional edges, with their destinations if those are declared. */
    branches?: Record<string, Record<string, { ends?: Record<string, string> }>>;
  };
}

export const END = "__end__";

export const isToolNode = (node: GraphNode | undefined): boolean =>
  node?.bound !== undefined && "runTool" in node.bound && "tools" in node.bound;

export const toolsIn = ({ nodes }: Graph): string[] =>
  Object.values(nodes)
    .filter(isToolNode)
    .flatMap(({ bound }) => (bound as { tools: { name: string }[] }).tools.map(({ name }) => name));

const routersOf = (graph: Graph, name: string) => Object.values(graph.builder?.branches?.[name] ?? {});

/** Whether the node chooses its successor, by a `Command` or a conditional edge. */
export const routes = (graph: Graph, name: string): boolean =>
  Boolean(graph.nodes[name]?.ends?.length) || routersOf(graph, name).length > 0;

function declaredAfter(graph: Graph, name: string): string[] {
  const routed = routersOf(graph, name).flatMap(({ ends = {} }) => Object.values(ends));
  return [...(graph.nodes[name]?.ends ?? []), ...routed];
}

/** The nodes that only a router which declares no destinations can lead to. */
function undeclared(graph: Graph): string[] {
  const names = Object.keys(graph.nodes);
  const byEdge = [...(graph.builder?.allEdges ?? [])].map(([, to]) => to);
  const reached = new Set([...byEdge, ...names.flatMap((name) => declaredAfter(graph, name))]);
  return names.filter((name) => !reached.has(name) && !name.startsWith("__"));
}

/** The one destination that does not lead back. With several, the choice is not ours to make. */
function onlyOnward(graph: Graph, destinations: string[], visited: ReadonlySet<string>): string | undefined {
  const onward = [...new Set(destinations)].filter(
    (name) => !visited.has(name) && !isToolNode(graph.nodes[name]),
  );
  return onward.length === 1 ? onward[0] : undefined;
}

/** Where a node's own declared routes go on to. */
export const exitOf = (graph: Graph, name: string, visited: ReadonlySet<string>): string | undefined =>
  onlyOnward(graph, declaredAfter(graph, name), visited);

/** Where any of the visited nodes' routes go on to; failing that, the end. */
export function wayOut(graph: Graph, visited: ReadonlySet<string>): string {
  const declared = [...visited].flatMap((name) => declaredAfter(graph, name));
  const open = [...visited].some((name) => routersOf(graph, name).some(({ ends }) => !ends));
  const destinations = [...declared, ...(open ? undeclared(graph) : [])].filter((name) => name !== END);
  return onlyOnward(graph, destinations, visited) ?? END;
}
