import { HashChains, NO_SPAN } from "../binary/index.ts";
import { isOurs, type Span } from "../dialects/index.ts";
import { SLACK_MS } from "./twin-calls.ts";

/** With more model calls than this between one call's two spans, the match is missed and the call counts twice. */
const CAPACITY = 1 << 17;
const MASK = CAPACITY - 1;
/** A gateway or a mock may give one id to every reply. */
const MAX_PROBES = 16;

/** The newest replies, in a ring. They are indexed only when searched, which most processors never need. */
class Replies {
  /** The id, start and end of each. */
  readonly #facts = new Float64Array(3 * CAPACITY);
  readonly #traces = new Array<string>(CAPACITY).fill("");
  #chains: HashChains | undefined;
  #added = 0;

  add({ traceId, start, end }: Span, id: number): void {
    const slot = ++this.#added & MASK;
    this.#facts[3 * slot] = id;
    this.#facts[3 * slot + 1] = start;
    this.#facts[3 * slot + 2] = end;
    this.#traces[slot] = traceId;
  }

  /** Another trace with a reply of this id at the same time. */
  traceOfTwin({ traceId, start, end }: Span, id: number): string | undefined {
    if (this.#added === 0) return undefined;
    const facts = this.#facts;
    this.#chains ??= new HashChains(CAPACITY);
    const chains = this.#chains;
    chains.count = Math.max(chains.count, this.#added - CAPACITY);
    while (chains.count < this.#added) chains.add(facts[3 * ((chains.count + 1) & MASK)] as number);

    let reply = chains.first(id);
    for (let probes = 0; reply > 0 && probes < MAX_PROBES; probes++) {
      const slot = reply & MASK;
      const overlaps =
        (facts[3 * slot + 1] as number) <= end + SLACK_MS &&
        start <= (facts[3 * slot + 2] as number) + SLACK_MS;
      if (facts[3 * slot] === id && overlaps && this.#traces[slot] !== traceId) return this.#traces[slot];
      reply = chains.next(reply);
    }
    return undefined;
  }
}

/**
 * Recent replies by response id, in fixed memory. A call that we and another instrumentation both record
 * can land in two traces, and the two spans are exported moments apart.
 */
export class RecentReplies {
  readonly #ours = new Replies();
  readonly #theirs = new Replies();

  /** If this span and an earlier one are of one call, returns a cross-reference for the trace of the one not ours. */
  see(span: Span): Span | undefined {
    const { call } = span;
    if (!call?.callId || span.role !== "model") return undefined;
    const ours = isOurs(span);
    (ours ? this.#ours : this.#theirs).add(span, call.callId);
    const other = (ours ? this.#theirs : this.#ours).traceOfTwin(span, call.callId);
    return other === undefined
      ? undefined
      : { ...span, role: "crossReference", parentId: NO_SPAN, traceId: ours ? other : span.traceId };
  }
}
