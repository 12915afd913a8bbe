import { NO_SPAN } from "../binary/index.ts";
import type { Span } from "../dialects/index.ts";
import { packSpans } from "./pack-spans.ts";
import type { PackedSpans } from "./packed-spans.ts";
import { RecentReplies } from "./recent-replies.ts";

/** The spans of one trace that are only in memory. */
export interface Arrival {
  traceId: string;
  /** One for each batch that brought some. */
  parts: PackedSpans[];
  size: number;
  hasWork: boolean;
  mayEndRun: boolean;
  /** The batch that brought the first of them. */
  sequence: number;
  firstAt: number;
  lastAt: number;
}

/** Gathers spans by trace until they are assembled, the longest waiting first. */
export class Inbox {
  readonly arrivals = new Map<string, Arrival>();
  readonly replies = new RecentReplies();
  /** How many spans it holds. */
  size = 0;

  add(spans: readonly Span[], sequence: number, now: number): void {
    const lists = this.#byTrace(spans);
    packSpans(lists).forEach((part, i) => {
      const list = lists[i] as Span[];
      const { traceId } = list[0] as Span;
      let arrival = this.arrivals.get(traceId);
      if (arrival) arrival.parts.push(part);
      else {
        const parts = [part];
        arrival = {
          traceId,
          parts,
          size: 0,
          hasWork: false,
          mayEndRun: false,
          sequence,
          firstAt: now,
          lastAt: now,
        };
        this.arrivals.set(traceId, arrival);
      }
      arrival.size += list.length;
      arrival.hasWork ||= list.some(isAgentWork);
      arrival.mayEndRun ||= list.some(mayEndRun);
      arrival.lastAt = now;
      this.size += list.length;
    });
  }

  remove(arrival: Arrival): void {
    this.arrivals.delete(arrival.traceId);
    this.size -= arrival.size;
  }

  /** The spans of each trace, with the cross-references that they give rise to. */
  #byTrace(spans: readonly Span[]): Span[][] {
    const lists = new Map<string, Span[]>();
    const listOf = (traceId: string): Span[] => {
      const list = lists.get(traceId) ?? [];
      if (list.length === 0) lists.set(traceId, list);
      return list;
    };
    let traceId = "";
    let list: Span[] = [];
    for (const span of spans) {
      if (span.traceId !== traceId) {
        traceId = span.traceId;
        list = listOf(traceId);
      }
      list.push(span);
      const crossReference = this.replies.see(span);
      if (crossReference) listOf(crossReference.traceId).push(crossReference);
    }
    return [...lists.values()];
  }
}

export const isAgentWork = ({ role }: Span): boolean => role !== "plain" && role !== "request";

const mayEndRun = ({ role, parentId }: Span): boolean =>
  role === "run" || role === "agent" || role === "request" || parentId === NO_SPAN;
