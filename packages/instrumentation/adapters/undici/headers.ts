/** Headers in any of the shapes that undici takes or shows, by their names in lower case. */
export function headersIn(given: unknown): Record<string, string> {
  const headers: Record<string, string> = {};
  for (const [name, value] of pairsIn(given)) {
    if (value === undefined || value === null) continue;
    const key = String(name).toLowerCase();
    headers[key] = [Object.hasOwn(headers, key) ? headers[key] : [], value].flat().join(", ");
  }
  return headers;
}

function pairsIn(given: unknown): unknown[][] {
  if (typeof given === "string")
    return [...given.matchAll(/^([^:\r\n]+): (.*)$/gm)].map((line) => line.slice(1));
  if (!(Symbol.iterator in Object(given))) return Object.entries(given ?? {});
  const list = [...(given as Iterable<unknown>)];
  if (Array.isArray(list[0])) return list as unknown[][];
  return list.flatMap((name, at) => (at % 2 === 0 ? [[name, list[at + 1]]] : []));
}
