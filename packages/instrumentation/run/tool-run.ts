import type { Gist, Nanos } from "../../core/index.ts";

/** The `seenBy` of `meteredTool`, which knows a call's name and price better than any hook around it. */
export const METERED = "meteredTool";

/** A tool call that is about to run, as the hook that sees it describes it. */
export interface ToolRun<T> {
  name: string;
  args: unknown;
  /** Which hook is asking. A second call seen by the same hook is a retry or a recursion, and a step. */
  seenBy: string;
  /** The model's id for the call, where the caller knows it. */
  callId?: string | undefined;
  /** These beat the policy's. */
  price?: Nanos | undefined;
  kind?: string | undefined;
  /** For a tool that returns its failure rather than throwing it. */
  failed?: ((result: T) => boolean) | undefined;
  /** For a call whose text stays in another process. It is asked for when the call has returned. */
  gist?: (() => Gist | undefined) | undefined;
}
