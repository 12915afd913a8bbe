import { crc32 } from "node:zlib";
import type { Json } from "../json/scan.ts";
import { mix, nameOfId, nameOfNumbers, type TurnName } from "./turn-name.ts";

export type Speaker = "system" | "model" | "caller";

/** Jobs differ in their prompts, which come early. Later turns, and the model's, need only be sampled. */
const TURNS_READ_IN_FULL = 24;
const SAMPLES = 24;
/** Up to here a loop is quicker than a call into zlib. */
const SHORT = 96;

function digestLeaf({ source, start, end }: Json, inFull: boolean): number {
  const length = end - start;
  if (inFull && length > SHORT) return crc32(source.slice(start, end)) | 0;
  const step = length > SHORT ? Math.floor(length / SAMPLES) : 1;
  let hash = length;
  for (let at = end - 1; at >= start; at -= step) hash = Math.imul(hash ^ source.charCodeAt(at), 0x01000193);
  return mix(hash, length);
}

/**
 * Digests what a value says and not how it is laid out: the order of members, cache markers, and whether
 * a text is a string or a list of one block all change between the turns of one conversation.
 */
export function digest(value: Json, inFull: boolean): number {
  let sum = 0;
  for (let at = value.index; at < value.after; ) {
    const node = value.all[at] as Json;
    const { key } = node;
    const layout = key === "role" || key === "type" || (key.length > 9 && MARKER.test(key));
    if (!layout && !node.isObject && !node.isArray) sum = (sum + digestLeaf(node, inFull)) | 0;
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
  private readonly byModel: boolean[] = [];
  private readonly digests = [0];

  /** `preamble` is what comes before the first turn: the system prompt, or the name of a stored history. */
  constructor(
    items: readonly Json[],
    speaker: (item: Json) => Speaker,
    preamble: readonly (Json | undefined)[],
  ) {
    let system = 0;
    let hash = 0;
    for (const part of preamble) if (part) system = mix(system, digest(part, true));
    for (const item of items) {
      const who = speaker(item);
      if (who === "system" && this.turns.length === 0) {
        system = mix(system, digest(item, true));
        continue;
      }
      hash = mix(hash + 1, digest(item, who !== "model" && this.turns.length < TURNS_READ_IN_FULL));
      this.turns.push(item);
      this.byModel.push(who === "model");
      this.digests.push(hash);
    }
    this.systemDigest = system;
    this.ownKey = this.key(this.turns.length);
    this.ownTurnsKey = this.turnsKey(this.turns.length);
  }

  /** Names the first `count` turns, whatever the system prompt. */
  turnsKey(count: number): TurnName {
    return nameOfNumbers(~count, this.digests[count] ?? 0, 0);
  }

  /** Names the first `count` turns under this system prompt. */
  private key(count: number): TurnName {
    return nameOfNumbers(count, this.digests[count] ?? 0, this.systemDigest);
  }

  /**
   * Where the model's last reply among the first `count` turns starts and ends. A reply may be several
   * turns; `from` is -1 if there is none.
   */
  lastReply(count = this.turns.length): { from: number; to: number } {
    const to = count === 0 ? 0 : this.byModel.lastIndexOf(true, count - 1) + 1;
    return { from: to === 0 ? -1 : this.byModel.lastIndexOf(false, to - 1) + 1, to };
  }

  /** The names of the turns that this one may continue, surest first, given the ids of its tool results. */
  continues(resultIds: readonly string[], endsWithResult: () => boolean): TurnName[] {
    const { from, to } = this.lastReply();
    const { length } = this.turns;
    const names: TurnName[] = [];
    if (from >= 0) {
      const key = this.key(from);
      for (const id of resultIds) names.push(nameOfId(id, isUnique(id) ? 0 : key));
      if (from > 0) names.push(key);
      const common = resultIds.filter((id) => !isUnique(id));
      // Followed by a new question, a result may be part of an example.
      if (common.length > 0 && endsWithResult()) for (const id of common) names.push(nameOfId(id));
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
      links.push(nameOfId(id));
      if (!isUnique(id)) links.push(nameOfId(id, this.ownKey));
    }
    if (this.byModel.at(-1)) links.push(this.prefilled(this.lastReply().from));
    return links;
  }

  /** The caller wrote the start of a reply after `count` turns. The next turn has the whole reply in its place. */
  private prefilled(count: number): TurnName {
    return nameOfId("prefilled", this.key(count));
  }
}

/** Ids like `call_1` and `functions.search:0` recur in other conversations. */
const isUnique = (id: string) => id.length >= 20 && !id.includes(":");
