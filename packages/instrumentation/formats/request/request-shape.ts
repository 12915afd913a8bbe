import type { Hash } from "../contract/transcript.ts";
import type { Json } from "../json/scan.ts";
import { digest } from "./digest.ts";
import type { History } from "./history.ts";

/** What the next turn needs to know of a request to build on its real count. It holds no prompt text. */
export class RequestShape {
  readonly turns: number;
  readonly turnsKey: Hash;
  /** What the gate changed, and so what the provider's count may lack: some of the `tools`, or `anything`. */
  altered: "tools" | "anything" | undefined;
  /** The hashes of the ids under which the provider stores its reply, if it does. */
  stored: readonly Hash[] | undefined;
  private readonly model: string;
  /** A digest of what is counted besides the turns. */
  private readonly setup: number;

  constructor(model: string, body: Json, history: History) {
    this.model = model;
    this.turns = history.turns.length;
    this.turnsKey = history.ownTurnsKey;
    this.setup = history.systemDigest;
    for (const member of body.children) {
      if (member === history.turns[0]?.parent || !(member.isArray || member.isObject)) continue;
      // Tools may be long, and a change in them nearly always changes their length.
      this.setup += member.key === "tools" ? member.length : digest(member);
    }
  }

  /** Whether this request's count holds for the other, but for its new turns and any tools that the gate took away. */
  countsLike(other: RequestShape): boolean {
    return this.altered !== "anything" && this.model === other.model && this.setup === other.setup;
  }
}
