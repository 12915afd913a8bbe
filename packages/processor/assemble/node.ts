import { NO_SPAN } from "../binary/index.ts";
import { type Labels, NO_LABELS, type Span } from "../dialects/index.ts";

/** A span in its place. Each of the links may be to the node itself. */
export class Node {
  readonly span: Span;
  parent: Node | undefined = undefined;
  /** The topmost ancestor that has arrived. */
  top: Node = this;
  /** The outermost agent, unless a tool is above it. */
  agent: Node | undefined = undefined;
  /** The outermost chain outside any agent, and the outermost request. */
  chain: Node | undefined = undefined;
  request: Node | undefined = undefined;
  /** The outermost span that names a task class, if that is outside any agent and has no request below it. */
  job: Node | undefined = undefined;
  inTool = false;
  /** The nearest agent. */
  owner: Node | undefined = undefined;
  /** The nearest lease. */
  lease: Node | undefined = undefined;
  /** The nearest and the outermost run of ours; none outside any. */
  runId = NO_SPAN;
  rootId = NO_SPAN;
  /** Its own, or else its nearest ancestor's. */
  labels: Labels = NO_LABELS;
  /** Its usage is counted on another span. */
  repeats = false;
  /** Our step of the same call, which we could not price and this span counts in place of. */
  replaces: Span | undefined = undefined;
  /** A tool call whose execution failed, though its own span may not say so. */
  failed = false;
  /** For `parentsFirst`. */
  placed = false;

  constructor(span: Span) {
    this.span = span;
  }
}
