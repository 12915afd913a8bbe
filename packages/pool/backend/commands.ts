/**
 * All that a pool's storage must do. It keeps records: each has a key, and fields that hold text. A command is
 * atomic, touches one record, and does no harm when it is sent twice.
 *
 * A counter is a record with these fields. The first two are as 0.2.0 wrote them, so both versions share a limit.
 * - `drawn`: the sum of all parts.
 * - `holder:ID`: one holder's part, which is all that it has spent, holds and may still admit.
 * - `open`: `ID,unspent,returning,until;` for each holder whose part is not all spent.
 * - `estimate:ID`, and their sum `estimated`: what was open when its holder fell silent.
 * - `added`: top-ups.
 * - `limit` and `server`: only in a pot. That is the money of one lease: a counter that carries its own limit.
 */
export type Command =
  | ({ type: "draw"; key: string; keepMs: number } & Draw)
  /** Without `fields`, all of them. With `remove`, the record is gone afterwards. */
  | { type: "read"; key: string; fields?: string[]; remove?: boolean }
  /** Null removes a field. */
  | { type: "write"; key: string; keepMs: number; fields: Record<string, string | null> }
  /** Sets a field that is not yet set, and then adds `adds` to `added`. Answers whether `value` is the one there. */
  | { type: "claim"; key: string; keepMs: number; field: string; value: string; adds?: number }
  /** The keys that begin with `key`. */
  | { type: "list"; key: string };

/** A holder states its whole part and not a change, so storage that lost data is put right by the next draw. */
export interface Draw {
  holder: string;
  part: number;
  /** How much of the part is held or is allowance. */
  unspent: number;
  /** How much of that others may wait for. */
  returning: number;
  now: number;
  /** What is unspent counts as an estimate from this time, unless the holder has written again. */
  until: number;
  /** Undefined for a pot. */
  limit: number | undefined;
  /** The least more that its next step can use, and what that step would like. */
  need: number;
  want: number;
  /** What it would like on top, for later steps. */
  spare: number;
}

export interface Drawn {
  granted: number;
  /** What is left for all; -1 for a pot that is closed or lost. */
  free: number;
  /** What other holders may give back. */
  returning: number;
  /** By all holders, estimates included. */
  spent: number;
  added: number;
}

export type Fields = Record<string, string>;

interface Replies {
  draw: Drawn;
  read: Fields;
  write: undefined;
  claim: boolean;
  list: string[];
}

export type Reply<C extends Command = Command> = Replies[C["type"]];

/** Neither method throws: a command that failed has an error in place of its reply. */
export interface Backend {
  run(commands: Command[]): Promise<(Reply | Error)[]>;
  /** Blocks the thread, as a process that is exiting must. */
  runNow(commands: Command[]): (Reply | Error)[];
  close(): void;
}

/** In a pot's `server` field, this is replaced by the id of the server process that stores it. */
export const THIS_SERVER = "(this server)";
