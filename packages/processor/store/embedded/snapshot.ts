import { type Filter, highest, type Runs } from "../questions/index.ts";
import type { StoredSummary } from "../records/index.ts";
import { once } from "./once.ts";
import type { Part } from "./rows.ts";
import { Selection } from "./selection.ts";
import type { Store } from "./store.ts";
import { summarise } from "./summarise.ts";

const PAGE_RUNS = 256;

/** Answers questions from the columns of one or more stores. */
export function snapshotOf(stores: readonly Store[]): Runs {
  const stored = new Selection(stores.flatMap((store) => store.select().parts.map(readingOnce)));
  const all = stores.length === 1 ? stored : eachRunOnce(stored);
  // One filter is often asked several questions in a row.
  const selections = new WeakMap<Filter, Selection>();
  const select = (filter: Filter) => {
    const selection = selections.get(filter) ?? all.where(filter);
    selections.set(filter, selection);
    return selection;
  };
  const list: Runs["list"] = async (filter, { order, ascending, offset, limit }) => {
    const runs = select(filter);
    const figures = runs.numbers(order);
    const page = highest(ascending ? figures.map((figure) => -figure) : figures, offset + limit).subarray(
      offset,
    );
    const oldestFirst = [...runs.pick(page).summaries()];
    const found = new Map(Array.from(page.toSorted(), (at, index) => [at, oldestFirst[index]]));
    return Array.from(page, (at) => found.get(at) as StoredSummary);
  };
  const deletions = stores.flatMap((store) => store.keptFrom ?? []);
  return {
    keptFrom: deletions.length > 0 ? Math.max(...deletions) : undefined,
    countOpen: async () => stores.reduce((count, store) => count + store.openRuns, 0),
    totals: async (filter, question) => summarise(select(filter), question),
    summarise: async (filter, question) => summarise(select(filter), question),
    dearest: (filter, limit) => list(filter, { order: "cost", ascending: false, offset: 0, limit }),
    list,
    async sample(filter, size) {
      const runs = select(filter);
      const lowestFirst = runs.numbers("traceHash").map((hash) => -hash);
      return [...runs.pick(highest(lowestFirst, size)).runs()];
    },
    records: (filter) => inPages(select(filter).runs()),
    summaries: (filter) => inPages(select(filter).summaries()),
  };
}

/** The questions of one view or report read the same few columns again and again. */
function readingOnce({ block, ...part }: Part): Part {
  const { first, size, times } = block;
  return {
    ...part,
    block: {
      first,
      size,
      times,
      column: once((name) => block.column(name)),
      names: (label) => block.names(label),
    },
  };
}

async function* inPages<Run>(runs: Iterable<Run>): AsyncIterable<Run[]> {
  const page: Run[] = [];
  for (const run of runs) if (page.push(run) === PAGE_RUNS) yield page.splice(0);
  if (page.length > 0) yield page;
}

/** When several stores hold one run, only one copy counts: the one with the run's own span, else the dearest. */
function eachRunOnce(all: Selection): Selection {
  const [traces, spans, costs] = [all.numbers("traceHash"), all.numbers("spanHash"), all.numbers("cost")];
  const { names, codes } = all.labels("status");
  const ended = (row: number) => Number(names[codes[row] as number] !== "incomplete");
  const chosen = new Map<string | number, number>();
  for (let row = 0; row < all.size; row++) {
    // A trace nearly always has one run, and a number is a much quicker key than a text.
    let key: string | number = traces[row] as number;
    if (spans[chosen.get(key) ?? row] !== spans[row]) key = `${key} ${spans[row]}`;
    const rival = chosen.get(key);
    if (
      rival === undefined ||
      (ended(row) - ended(rival) || (costs[row] as number) - (costs[rival] as number)) > 0
    )
      chosen.set(key, row);
  }
  return chosen.size === all.size ? all : all.pick([...chosen.values()]);
}
