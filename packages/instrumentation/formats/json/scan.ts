const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const COMMA = 0x2c;
const COLON = 0x3a;
const SPACE = 0x20;
const BOM = 0xfeff;
const OPEN_ARRAY = 0x5b;
const CLOSE_ARRAY = 0x5d;
const OPEN_OBJECT = 0x7b;
const CLOSE_OBJECT = 0x7d;
const MINUS = 0x2d;
const ZERO = 0x30;
const NINE = 0x39;
const START_OF_TRUE = 0x74;
const START_OF_NULL = 0x6e;

/** One value of a JSON text: where it lies, decoded only when asked. Reads give copies, safe to keep. */
export class Json {
  readonly source: string;
  /** Every value of the text, in order. Those inside this one lie between `index` and `after`. */
  readonly all: readonly Json[];
  readonly index: number;
  after: number;
  readonly parent: Json | undefined;
  /** Its name in its object, else "". Not a copy. */
  readonly key: string;
  readonly start: number;
  end: number;
  private readonly first: number;

  constructor(source: string, all: Json[], parent: Json | undefined, key: string, start: number) {
    this.source = source;
    this.all = all;
    this.index = all.length;
    this.after = all.push(this);
    this.parent = parent;
    this.key = key;
    this.start = start;
    this.end = start;
    this.first = source.charCodeAt(start);
  }

  get isObject(): boolean {
    return this.first === OPEN_OBJECT;
  }

  get isArray(): boolean {
    return this.first === OPEN_ARRAY;
  }

  get isString(): boolean {
    return this.first === QUOTE;
  }

  get isTrue(): boolean {
    return this.first === START_OF_TRUE;
  }

  get length(): number {
    return this.end - this.start;
  }

  /** The text as written. Not a copy. */
  get raw(): string {
    return this.source.slice(this.start, this.end);
  }

  get value(): unknown {
    return JSON.parse(this.raw);
  }

  get string(): string | undefined {
    return this.isString ? JSON.parse(this.raw) : undefined;
  }

  get number(): number | undefined {
    return this.first === MINUS || (this.first >= ZERO && this.first <= NINE) ? Number(this.raw) : undefined;
  }

  /** An array's items or an object's members. */
  get children(): Json[] {
    const children: Json[] = [];
    for (let at = this.index + 1; at < this.after; ) {
      const child = this.all[at] as Json;
      children.push(child);
      at = child.after;
    }
    return children;
  }

  /** Every value inside it, at any depth, in the order of the text. */
  get descendants(): Json[] {
    return this.all.slice(this.index + 1, this.after);
  }

  /** Visits this value and those inside it, in the order of the text. `visit` says whether to look inside each. */
  walk(visit: (node: Json) => "enter" | "skip"): void {
    for (let at = this.index; at < this.after; ) {
      const node = this.all[at] as Json;
      at = visit(node) === "enter" ? at + 1 : node.after;
    }
  }

  /** A member, unless it is null. Of two with one name the last counts, as for `JSON.parse`. */
  get(key: string): Json | undefined {
    let found: Json | undefined;
    for (let at = this.index + 1; at < this.after; ) {
      const child = this.all[at] as Json;
      if (child.key === key) found = child;
      at = child.after;
    }
    return found?.first === START_OF_NULL ? undefined : found;
  }

  /** A member that is a string. */
  text(key: string): string | undefined {
    return this.get(key)?.string;
  }

  /** The items of a member that is an array. */
  list(key: string): Json[] {
    const member = this.get(key);
    return member?.isArray ? member.children : [];
  }
}

/**
 * Finds the values of a JSON object without reading its strings, which are nearly all of a large request.
 * Undefined unless the text is one object whose strings and brackets close; it checks no more than that.
 */
export function scanObject(source: string): Json | undefined {
  const all: Json[] = [];
  let open: Json | undefined;
  let key: string | undefined = "";
  for (let at = 0; at < source.length; ) {
    const code = source.charCodeAt(at);
    if (code === COMMA || code === COLON || code <= SPACE || code === BOM) {
      at++;
      continue;
    }
    if (code === CLOSE_OBJECT || code === CLOSE_ARRAY) {
      if (!open) return undefined;
      open.end = ++at;
      open.after = all.length;
      open = open.parent;
    } else if (key === undefined) {
      if (code !== QUOTE) return undefined;
      const end = endOfString(source, at);
      if (end === 0) return undefined;
      const name = source.slice(at + 1, end - 1);
      key = name.includes("\\") ? escapedKey(source.slice(at, end)) : name;
      at = end;
      continue;
    } else {
      if (!open && all.length > 0) return undefined;
      const value: Json = new Json(source, all, open, key, at);
      if (code === OPEN_OBJECT || code === OPEN_ARRAY) {
        open = value;
        at++;
      } else {
        at = code === QUOTE ? endOfString(source, at) : endOfLiteral(source, at);
        if (at === 0) return undefined;
        value.end = at;
      }
    }
    key = open?.isObject ? undefined : "";
  }
  return !open && all[0]?.isObject ? all[0] : undefined;
}

/** Just past the closing quote, or 0 if there is none. */
function endOfString(source: string, start: number): number {
  for (let quote = source.indexOf('"', start + 1); quote > 0; quote = source.indexOf('"', quote + 1)) {
    let before = quote - 1;
    while (source.charCodeAt(before) === BACKSLASH) before--;
    if ((quote - before) % 2 === 1) return quote + 1;
  }
  return 0;
}

function endOfLiteral(source: string, start: number): number {
  let end = start + 1;
  for (; end < source.length; end++) {
    const code = source.charCodeAt(end);
    if (code === COMMA || code === CLOSE_OBJECT || code === CLOSE_ARRAY || code <= SPACE) break;
  }
  return end;
}

function escapedKey(quoted: string): string {
  try {
    return JSON.parse(quoted);
  } catch {
    return quoted;
  }
}
