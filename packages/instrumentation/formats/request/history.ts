import { crc32 } from "node:zlib";
import type { Hash } from "../contract/transcript.ts";
import type { Json } from "../json/scan.ts";
import { digest } from "./digest.ts";
import { hashOf } from "./hash.ts";

export type Speaker = "system" | "model" | "caller";

/** A request's turns, with a hash for each of their prefixes. */
export class History {
  /** Without the system prompt. */
  readonly turns: Json[] = [];
  readonly systemDigest: number;
  /** The `key` and the `turnsKey` of all its turns. */
  readonly ownKey: Hash;
  readonly ownTurnsKey: Hash;
  readonly speakers: Speaker[] = [];
  private readonly digests: number[] = [];
  private readonly keys = new Map<number, Hash>();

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

  /** The hash of the first `count` turns, whatever the system prompt. */
  turnsKey(count: number): Hash {
    return hashOf("turns", this.digests.slice(0, count).join());
  }

  /** The hash of the first `count` turns under this system prompt. */
  key(count: number): Hash {
    const key = this.keys.get(count) ?? hashOf(this.systemDigest, this.digests.slice(0, count).join());
    this.keys.set(count, key);
    return key;
  }

  /** Stands for one turn, wherever it is. */
  turnKey(index: number): Hash {
    return `turn ${this.digests[index]}`;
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

  /** The hashes of the turns that this one may continue, surest first, given the ids of its tool results. */
  continues(resultIds: readonly string[], endsWithResult: () => boolean): Hash[] {
    const { from, to } = this.lastReply();
    const { length } = this.turns;
    const hashes: Hash[] = [];
    if (from >= 0) {
      const key = this.key(from);
      for (const id of resultIds) hashes.push(isUniqueId(id) ? hashOf(id) : hashOf(id, key));
      if (from > 0) hashes.push(key);
      const common = resultIds.filter((id) => !isUniqueId(id));
      // Followed by a new question, a result may be part of an example.
      if (common.length > 0 && endsWithResult()) for (const id of common) hashes.push(hashOf(id));
      if (from > 0) hashes.push(this.turnsKey(from));
      const beforePrefill = to === length ? this.lastReply(from).from : -1;
      if (beforePrefill > 0) hashes.push(this.prefilled(beforePrefill));
    }
    // Some loops add what they found as a turn of their own, and leave the model's reply out.
    if (length - 1 > to) hashes.push(this.key(length - 1));
    return hashes;
  }

  /** The hashes, besides `key`, under which `continues` looks for this turn. */
  links(callIds: readonly string[]): Hash[] {
    // With no id to go by, the turns alone link a loop whose system prompt changes.
    const links = callIds.length === 0 ? [this.ownTurnsKey] : [];
    for (const id of callIds) {
      links.push(hashOf(id));
      if (!isUniqueId(id)) links.push(hashOf(id, this.ownKey));
    }
    if (this.speakers.at(-1) === "model") links.push(this.prefilled(this.lastReply().from));
    return links;
  }

  /** The caller wrote the start of a reply after `count` turns. The next turn has the whole reply in its place. */
  private prefilled(count: number): Hash {
    return hashOf("prefilled", this.key(count));
  }
}

/** Ids like `call_1` and `functions.search:0` recur in other conversations. */
export const isUniqueId = (id: string) => id.length >= 20 && !id.includes(":");
