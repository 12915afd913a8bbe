import { crc32 } from "node:zlib";
import type { Json } from "../json/scan.ts";
import { nameOf, type TurnName } from "./turn-name.ts";

export type Speaker = "system" | "model" | "caller";

/**
 * Digests what a value says and not how it is laid out: the order of members, cache markers, and whether
 * a text is a string or a list of one block all change between the turns of one conversation.
 */
export function digest(value: Json): number {
  let sum = 0;
  for (let at = value.index; at < value.after; ) {
    const node = value.all[at] as Json;
    const { key } = node;
    const layout = key === "role" || key === "type" || (key.length > 9 && MARKER.test(key));
    if (!layout && !node.isObject && !node.isArray) sum = (sum + crc32(node.raw)) | 0;
    at = layout ? node.after : at + 1;
  }
  return sum;
}

const MARKER = /^(cache_control|cachePoint|prompt_cache_breakpoint|providerOptions)$/;

/** A request's turns, with a name for each of their prefixes. */
export class History {
  /** Without the system prompt. */
  readonly turns: Json[] = [];
  readonly systemDigest: number;
  /** The names of all its turns, under this system prompt and whatever the system prompt. */
  readonly ownKey: TurnName;
  readonly ownTurnsKey: TurnName;
  readonly speakers: Speaker[] = [];
  private readonly digests: number[] = [];

  /** `preamble` is what comes before the first turn: the system prompt, or the name of a stored history. */
  constructor(
    items: readonly Json[],
    speaker: (item: Json) => Speaker,
    preamble: readonly (Json | undefined)[],
  ) {
    const system = preamble.flatMap((part) => (part ? digest(part) : []));
    for (const item of items) {
      const who = speaker(item);
      if (who === "system" && this.turns.length === 0) {
        system.push(digest(item));
        continue;
      }
      this.turns.push(item);
      this.speakers.push(who);
      this.digests.push(digest(item));
    }
    this.systemDigest = crc32(system.join());
    this.ownKey = this.key(this.turns.length);
    this.ownTurnsKey = this.turnsKey(this.turns.length);
  }

  /** Names the first `count` turns, whatever the system prompt. */
  turnsKey(count: number): TurnName {
    return nameOf("turns", this.digests.slice(0, count).join());
  }

  /** Names the first `count` turns under this system prompt. */
  key(count: number): TurnName {
    return nameOf(this.systemDigest, this.digests.slice(0, count).join());
  }

  /** Names one turn, wherever it stands. */
  turnKey(index: number): TurnName {
    return nameOf("turn", this.digests[index] ?? "");
  }

  /**
   * Where the model's last reply among the first `count` turns starts and ends. A reply may be several
   * turns; `from` is -1 if there is none.
   */
  lastReply(count = this.turns.length): { from: number; to: number } {
    const to = count === 0 ? 0 : this.speakers.lastIndexOf("model", count - 1) + 1;
    let from = to - 1;
    while (this.speakers[from - 1] === "model") from--;
    return { from, to };
  }

  /** The names of the turns that this one may continue, surest first, given the ids of its tool results. */
  continues(resultIds: readonly string[], endsWithResult: () => boolean): TurnName[] {
    const { from, to } = this.lastReply();
    const { length } = this.turns;
    const names: TurnName[] = [];
    if (from >= 0) {
      const key = this.key(from);
      for (const id of resultIds) names.push(isUniqueId(id) ? nameOf(id) : nameOf(id, key));
      if (from > 0) names.push(key);
      const common = resultIds.filter((id) => !isUniqueId(id));
      // Followed by a new question, a result may be part of an example.
      if (common.length > 0 && endsWithResult()) for (const id of common) names.push(nameOf(id));
      if (from > 0) names.push(this.turnsKey(from));
      const beforePrefill = to === length ? this.lastReply(from).from : -1;
      if (beforePrefill > 0) names.push(this.prefilled(beforePrefill));
    }
    // Some loops add what they found as a turn of their own, and leave the model's reply out.
    if (length - 1 > to) names.push(this.key(length - 1));
    return names;
  }

  /** The names, besides `key`, under which `continues` looks for this turn. */
  links(callIds: readonly string[]): TurnName[] {
    // With no id to go by, the turns alone link a loop whose system prompt changes.
    const links = callIds.length === 0 ? [this.ownTurnsKey] : [];
    for (const id of callIds) {
      links.push(nameOf(id));
      if (!isUniqueId(id)) links.push(nameOf(id, this.ownKey));
    }
    if (this.speakers.at(-1) === "model") links.push(this.prefilled(this.lastReply().from));
    return links;
  }

  /** The caller wrote the start of a reply after `count` turns. The next turn has the whole reply in its place. */
  private prefilled(count: number): TurnName {
    return nameOf("prefilled", this.key(count));
  }
}

/** Ids like `call_1` and `functions.search:0` recur in other conversations. */
export const isUniqueId = (id: string) => id.length >= 20 && !id.includes(":");
