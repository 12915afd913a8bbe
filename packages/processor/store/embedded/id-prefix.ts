import type { RunSummary } from "../../../core/index.ts";
import { HEAD_DIGITS, idHead } from "./columns.ts";
import { keep, type Part } from "./rows.ts";

export function hasIdPrefix({ traceId, spanId }: RunSummary, prefix: string): boolean {
  const hex = prefix.toLowerCase();
  return traceId.startsWith(hex) || spanId.startsWith(hex);
}

/** The rows whose runs pass `hasIdPrefix`. Only those that the heads of their ids leave in doubt are read. */
export function withIdPrefix({ block, rows, origin }: Part, prefix: string): Uint32Array {
  if (!/^[0-9a-f]+$/i.test(prefix)) return rows.subarray(0, 0);
  const [least, most] = [idHead(prefix.padEnd(HEAD_DIGITS, "0")), idHead(prefix.padEnd(HEAD_DIGITS, "f"))];
  const heads = [block.column("traceHead"), block.column("spanHead")];
  let chunk: ReturnType<typeof origin.chunkAt> | undefined;
  return keep(rows, (row) => {
    // A block from before these columns has zeros in them.
    const unknown = heads[0]?.[row] === 0;
    const fits = heads.some((head) => (head[row] as number) >= least && (head[row] as number) <= most);
    if (!unknown && (!fits || prefix.length <= HEAD_DIGITS)) return fits;
    const run = block.first + row;
    if (!chunk || run >= chunk.first + chunk.size) chunk = origin.chunkAt(run);
    return hasIdPrefix(chunk.reader.summary(run - chunk.first), prefix);
  });
}
