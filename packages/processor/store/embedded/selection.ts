import { PATHOLOGY_KINDS } from "../../../core/index.ts";
import { type Filter, LABELS, type Label } from "../questions/index.ts";
import { type ChunkReader, hashId, type StoredRun, type StoredSummary } from "../records/index.ts";
import type { NumberColumn } from "./columns.ts";
import { withIdPrefix } from "./id-prefix.ts";
import {
  allRows,
  gatherLabels,
  gatherNumbers,
  keep,
  keepWithin,
  type LabelColumn,
  type Part,
  type Rows,
  sizeOf,
} from "./rows.ts";

/**
 * A set of stored runs, oldest first. In the process that writes the store, use it within one turn
 * of the event loop: retention may delete what it refers to.
 */
export class Selection implements Rows {
  readonly size: number;
  readonly parts: readonly Part[];

  constructor(parts: readonly Part[]) {
    this.parts = parts.filter((part) => part.rows.length > 0);
    this.size = sizeOf(parts);
  }

  where(filter: Filter): Selection {
    const { latest, ...rest } = filter;
    if (latest === undefined)
      return new Selection(this.parts.map((part) => ({ ...part, rows: matching(part, filter) })));
    const { since, until, clock = "startedAt" } = filter;
    const period = this.where({ since, until, clock });
    return period.pick(allRows(period.size).subarray(-latest)).where(rest);
  }

  /** The runs at these positions, still oldest first. */
  pick(positions: ArrayLike<number>): Selection {
    const sorted = Uint32Array.from(positions).sort();
    let offset = 0;
    let next = 0;
    const parts = this.parts.map((part) => {
      const { rows } = part;
      const from = next;
      const start = offset;
      offset += rows.length;
      while ((sorted[next] ?? offset) < offset) next++;
      return { ...part, rows: sorted.subarray(from, next).map((at) => rows[at - start] as number) };
    });
    return new Selection(parts);
  }

  numbers(name: NumberColumn): Float64Array {
    return gatherNumbers(this.parts, name);
  }

  /** `rename` may merge names, which is far quicker than telling a million of them apart. */
  labels(name: Label, rename?: (name: string) => string): LabelColumn {
    return gatherLabels(this.parts, name, rename);
  }

  runs(): Iterable<StoredRun> {
    return { [Symbol.iterator]: () => this.#read((reader, index) => reader.run(index)) };
  }

  /** Several times quicker than `runs`, since the steps are left unread. */
  summaries(): Iterable<StoredSummary> {
    return { [Symbol.iterator]: () => this.#read((reader, index) => reader.summary(index)) };
  }

  *#read<Run>(decode: (reader: ChunkReader, index: number) => Run): Generator<Run> {
    for (const { block, rows, origin } of this.parts) {
      let chunk: ReturnType<typeof origin.chunkAt> | undefined;
      for (const row of rows) {
        const run = block.first + row;
        if (!chunk || run >= chunk.first + chunk.size) chunk = origin.chunkAt(run);
        yield decode(chunk.reader, run - chunk.first);
      }
    }
  }
}

function matching({ block, rows: all, origin }: Part, filter: Filter): Uint32Array {
  let rows = all;
  const having = (name: string, test: (value: number) => boolean) => {
    if (rows.length === 0) return;
    const column = block.column(name);
    rows = keep(rows, (row) => test(column[row] as number));
  };
  const within = (name: string, least: number, most: number) => {
    if (rows.length > 0) rows = keepWithin(rows, block.column(name), least, most);
  };
  const equal = (name: string, value: number) => within(name, value, value);

  const { since = -Infinity, until = Infinity, clock = "startedAt", cost, classLike, pathology } = filter;
  const [earliest, latest] = block.times[clock];
  if (latest < since || earliest >= until) return allRows(0);
  if (filter.stepsKept && block.first < origin.stepsFrom)
    rows = keep(rows, (row) => block.first + row >= origin.stepsFrom);
  if (earliest < since || latest >= until) having(clock, (time) => time >= since && time < until);
  if (filter.traceId !== undefined) equal("traceHash", hashId(filter.traceId));
  if (filter.spanId !== undefined) equal("spanHash", hashId(filter.spanId));
  if (cost) within("cost", cost.least, cost.most);
  if (cost) equal("costUnknown", 0);
  if (filter.refused !== undefined) equal("refused", Number(filter.refused));
  if (filter.shadowed) within("shadow", 1, Infinity);
  if (pathology) having("pathologies", (bits) => (bits & (1 << PATHOLOGY_KINDS.indexOf(pathology))) !== 0);
  for (const label of LABELS) {
    const name = filter[label];
    if (name !== undefined && rows.length > 0) equal(label, block.names(label).indexOf(name));
  }
  if (classLike && rows.length > 0) {
    const alike = block
      .names("taskClass")
      .map((name) => name.toLowerCase().includes(classLike.toLowerCase()));
    having("taskClass", (code) => alike[code] as boolean);
  }
  if (filter.idPrefix && rows.length > 0) rows = withIdPrefix({ block, rows, origin }, filter.idPrefix);
  return rows;
}
