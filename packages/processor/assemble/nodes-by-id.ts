import { hashOfSpanId, type SpanId } from "../binary/index.ts";
import type { Node } from "./node.ts";

/** Ids that were made to collide go to a `Map` after this many tries, so they cannot slow a search. */
const MAX_PROBES = 32;

/** A trace's nodes by span id. A `Map` would hash each new id in the runtime, at four times the cost. */
export class NodesById {
  private readonly slots: (Node | undefined)[];
  private overflow: Map<SpanId, Node> | undefined;

  constructor(count: number) {
    this.slots = new Array(4 << (31 - Math.clz32(count | 1)));
  }

  get(id: SpanId): Node | undefined {
    if (!id) return undefined;
    const slot = this.slotOf(id);
    return slot < 0 ? this.overflow?.get(id) : this.slots[slot];
  }

  /** Returns the node that had its id before. */
  set(node: Node): Node | undefined {
    const { id } = node.span;
    const slot = this.slotOf(id);
    const before = slot < 0 ? this.overflow?.get(id) : this.slots[slot];
    if (slot >= 0) this.slots[slot] = node;
    else this.overflow = (this.overflow ?? new Map()).set(id, node);
    return before;
  }

  private slotOf(id: SpanId): number {
    const { slots } = this;
    const hash = hashOfSpanId(id);
    for (let probe = 0; probe < MAX_PROBES; probe++) {
      const slot = (hash + probe) & (slots.length - 1);
      const node = slots[slot];
      if (node === undefined || node.span.id === id) return slot;
    }
    return -1;
  }
}
