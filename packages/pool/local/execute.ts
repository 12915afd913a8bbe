import {
  type Command,
  type Draw,
  type Drawn,
  type Fields,
  grantFor,
  type OpenPart,
  type Reply,
  readOpenParts,
  writeOpenParts,
} from "../backend/index.ts";

/** Records on this machine. The caller keeps other processes out while a command runs. */
export interface Records {
  get(key: string, field: string): string | undefined;
  all(key: string): Fields;
  set(key: string, field: string, value: string | null): void;
  remove(key: string): void;
  /** Called after each change to a record. */
  keep(key: string, ms: number): void;
  keys(prefix: string): string[];
}

export function execute(records: Records, command: Command): Reply {
  const { key } = command;
  switch (command.type) {
    case "list":
      return records.keys(key);
    case "read": {
      const found = command.fields ? some(records, key, command.fields) : records.all(key);
      if (command.remove) records.remove(key);
      return found;
    }
    case "write":
      for (const [field, value] of Object.entries(command.fields)) records.set(key, field, value);
      records.keep(key, command.keepMs);
      return undefined;
    case "claim": {
      const { field, value, adds, keepMs } = command;
      const claimed = records.get(key, field);
      if (claimed !== undefined) return claimed === value;
      records.set(key, field, value);
      if (adds) increase(records, key, "added", adds);
      records.keep(key, keepMs);
      return true;
    }
    case "draw":
      return draw(records, command);
  }
}

const some = (records: Records, key: string, fields: string[]): Fields =>
  Object.fromEntries(fields.map((field) => [field, records.get(key, field)]).filter(([, value]) => value));

function increase(records: Records, key: string, field: string, by: number): void {
  records.set(key, field, String(Number(records.get(key, field) ?? 0) + by));
}

function draw(records: Records, command: Draw & { key: string; keepMs: number }): Drawn {
  const { key, holder, part, now, until } = command;
  const figure = (field: string) => Number(records.get(key, field) ?? 0);
  const limit = command.limit ?? Number(records.get(key, "limit"));
  if (Number.isNaN(limit)) return { granted: 0, free: -1, returning: 0, spent: 0, added: 0 };

  const estimate = figure(`estimate:${holder}`);
  if (estimate > 0) {
    increase(records, key, "estimated", -estimate);
    records.set(key, `estimate:${holder}`, null);
  }
  const open: OpenPart[] = [];
  for (const other of readOpenParts(records.get(key, "open"))) {
    if (other.holder === holder) continue;
    if (other.until > now) open.push(other);
    else {
      records.set(key, `estimate:${other.holder}`, String(other.unspent));
      increase(records, key, "estimated", other.unspent);
    }
  }
  const sum = (name: "unspent" | "returning") => open.reduce((total, other) => total + other[name], 0);
  const added = figure("added");
  const drawn = figure("drawn") - figure(`holder:${holder}`) + part;
  const free = Math.max(0, limit + added - drawn);
  const [returning, spent] = [sum("returning"), drawn - sum("unspent") - command.unspent];
  const granted = grantFor(command, free, returning);

  const unspent = command.unspent + granted;
  if (unspent > 0) open.push({ holder, unspent, returning: command.returning + granted, until });
  records.set(key, "drawn", String(drawn + granted));
  records.set(key, `holder:${holder}`, part + granted === 0 ? null : String(part + granted));
  records.set(key, "open", writeOpenParts(open));
  records.keep(key, command.keepMs);
  return { granted, free: free - granted, returning, spent, added };
}
