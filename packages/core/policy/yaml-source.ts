import { isAlias, isMap, isScalar, isSeq, type Node } from "yaml";
import {
  formatPath,
  MAX_MISTAKES,
  type Path,
  PolicyError,
  type PolicyMistake,
  policyError,
} from "./policy-error.ts";
import { fold } from "./spelling.ts";
import { parseYaml } from "./yaml-syntax.ts";

/** A policy before validation, and where each part of it was written. */
export interface Source {
  data: unknown;
  file?: string;
  /** The file as it was read. */
  text?: string;
  lineOf?(path: Path): number;
}

interface Located {
  /** Text, an array or a `Map`. */
  value: unknown;
  line: number;
  /** How many values it holds once its aliases are written out. */
  size: number;
  children?: Map<string | number, Located>;
}

const MAX_VALUES = 200_000;
const TOO_MANY = `it expands to more than ${MAX_VALUES} values`;

/** Writes out aliases and merges, and remembers the line of every key. */
export function readYaml(text: string, file: string): Source {
  const { root: contents, lineAt } = parseYaml(text, file);
  const refuse = (message: string, line: number) => policyError(message, { file, line });
  let merged = 0;
  const mistakes: PolicyMistake[] = [];
  const anchors = new Map<string, Located>();

  function locate(node: Node | null, path: Path, line: number): Located {
    if (isAlias(node)) {
      const anchored = anchors.get(node.source);
      if (anchored) return anchored;
      throw refuse(`no anchor &${node.source} comes before this. If * is a wildcard, put it in quotes`, line);
    }
    const located: Located = { value: isScalar(node) ? scalarText(node) : "", line, size: 1 };
    if (isSeq<Node>(node)) {
      const items = node.items.map((item, i) => locate(item, [...path, i], lineAt(item.range?.[0])));
      located.children = new Map(items.entries());
      located.value = items.map((item) => item.value);
    } else if (isMap<Node | null, Node | null>(node)) {
      located.children = entriesOf(node.items, path);
      located.value = new Map([...located.children].map(([key, child]) => [key, child.value]));
    }
    for (const child of located.children?.values() ?? []) located.size += child.size;
    if (located.size > MAX_VALUES) throw refuse(TOO_MANY, line);
    if (node?.anchor) anchors.set(node.anchor, located);
    return located;
  }

  function entriesOf(pairs: { key: Node | null; value: Node | null }[], path: Path) {
    const entries = new Map<string | number, Located>();
    for (const { key, value } of pairs) {
      const line = lineAt((key ?? value)?.range?.[0]);
      if (!isScalar(key)) throw refuse("a key must be text. Put it in quotes", line);
      const name = String(key.value);
      const earlier = entries.get(name);
      if (earlier) {
        const message = `already set on line ${earlier.line}. Keep one of the two`;
        mistakes.push({ file, line, key: formatPath([...path, name]), message });
      }
      entries.set(name, locate(value, [...path, name], line));
    }
    const merge = entries.get("<<");
    if (!merge?.children) return entries;
    entries.delete("<<");
    for (const base of Array.isArray(merge.value) ? merge.children.values() : [merge]) {
      if (!(base.value instanceof Map)) throw refuse("<< takes mappings", merge.line);
      merged += base.size;
      if (merged > MAX_VALUES) throw refuse(TOO_MANY, merge.line);
      for (const [name, child] of base.children ?? []) if (!entries.has(name)) entries.set(name, child);
    }
    return entries;
  }

  const root = locate(contents, [], 1);
  if (mistakes.length > 0) throw new PolicyError(mistakes.slice(0, MAX_MISTAKES));
  return { data: root.value === "" ? {} : root.value, file, lineOf: (path) => lineOf(root, path) };
}

function scalarText({ value, type }: { value: unknown; type?: string | undefined }): string {
  const text = String(value ?? "");
  return type === "PLAIN" && /^(~|null)$/i.test(text) ? "" : text;
}

/** The line of the deepest part of `path` that was written, under any spelling. */
function lineOf(root: Located, path: Path): number {
  let at = root;
  for (const part of path) {
    const respelt = () => [...(at.children ?? [])].find(([key]) => fold(`${key}`) === fold(`${part}`))?.[1];
    // A list of one may be written without its brackets.
    const next = at.children?.get(part) ?? (part === 0 ? at : respelt());
    if (!next) break;
    at = next;
  }
  return at.line;
}
