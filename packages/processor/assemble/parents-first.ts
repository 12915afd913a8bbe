/**
 * Puts each item after its parent, without recursion. An item that is its own ancestor loses its parent
 * and is added to `cut`.
 */
export function parentsFirst<T extends { parent: T | undefined; placed: boolean }>(
  items: readonly T[],
  cut?: T[],
): T[] {
  const ordered: T[] = [];
  const path: T[] = [];
  for (const item of items) {
    if (!item.placed && item.parent?.placed) {
      item.placed = true;
      ordered.push(item);
      continue;
    }
    let next: T | undefined = item;
    for (; next && !next.placed; next = next.parent) {
      next.placed = true;
      path.push(next);
    }
    for (let at = next ? path.indexOf(next) : -1; at >= 0 && at < path.length; at++) {
      (path[at] as T).parent = undefined;
      cut?.push(path[at] as T);
    }
    while (path.length > 0) ordered.push(path.pop() as T);
  }
  return ordered;
}
