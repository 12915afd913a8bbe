import type { RunSummary } from "../../../core/index.ts";
import { HEAD_DIGITS, idHead } from "./columns.ts";
import { keep, type Part } from "./rows.ts";

export const hasIdPrefix = ({ traceId, spanId, jobId = "" }: RunSummary, prefix: string): boolean =>
  [traceId, spanId, jobId].some((id) => begins(id, prefix));

const begins = (id: string, prefix: string) => id.toLowerCase().startsWith(prefix.toLowerCase());

/** The rows whose runs pass `hasIdPrefix`. Columns hold each id's first digits, so only the runs that those fit are read. */
export function withIdPrefix({ block, rows, origin }: Part, prefix: string): Uint32Array {
  const jobs = block.column("jobId");
  const jobFits = block.names("jobId").map((id) => begins(id, prefix));
  const ofJob = (row: number) => jobFits[jobs[row] as number] as boolean;
  if (!/^[0-9a-f]+$/i.test(prefix)) return keep(rows, ofJob);

  const [least, most] = [idHead(prefix.padEnd(HEAD_DIGITS, "0")), idHead(prefix.padEnd(HEAD_DIGITS, "f"))];
  const heads = [block.column("traceHead"), block.column("spanHead")];
  let chunk: ReturnType<typeof origin.chunkAt> | undefined;
  return keep(rows, (row) => {
    if (ofJob(row)) return true;
    // A block from before these columns has zeros in them.
    const unknown = heads[0]?.[row] === 0;
    const fits = heads.some((head) => (head[row] as number) >= least && (head[row] as number) <= most);
    if (!unknown && (!fits || prefix.length <= HEAD_DIGITS)) return fits;
    const run = block.first + row;
    if (!chunk || run >= chunk.first + chunk.size) chunk = origin.chunkAt(run);
    return hasIdPrefix(chunk.reader.summary(run - chunk.first), prefix);
  });
}
