import { journalOf } from "../../../packages/processor/store/index.ts";
import { testStore } from "../stored-runs.ts";

/** The store that `open` gives, once a replica has published `runs` to it, with short ways to ask it. */
export async function filledStore(open, runs = []) {
  const own = testStore(runs);
  own.store.setState("retention", own.store.retention);
  const store = await open(own.store);
  const openRuns = [];
  const replica = {
    journal: journalOf(own.store),
    openRuns: () => openRuns,
    openRunsOf: (traceId) => openRuns.filter((run) => run.traceId === traceId),
  };
  const publish = () => store.publish(replica);
  await publish();
  const ask = (method, shape) => (filter, question) =>
    store.read(async (all) => Array.from((await all[method](filter, question)).groups, shape));
  return {
    own,
    store,
    openRuns,
    publish,
    async add(more, afterMs = 0) {
      own.clock.now += afterMs;
      own.add(more);
      await publish();
    },
    /** Each group's key, runs and spend in USD. */
    totals: ask("totals", (group) => [...Object.values(group.key), group.runs, group.spend / 1e9]),
    summaries: ask("summarise", plain),
    costs: (filter) =>
      store.read(async (all) => (await all.dearest(filter, 1000)).map((run) => run.cost / 1e9)),
    records: (filter = {}) => store.read((all) => gather(all.records(filter))),
    keptFrom: () => store.read(async (all) => all.keptFrom),
  };
}

export async function gather(pages) {
  const all = [];
  for await (const page of pages) all.push(...page);
  return all;
}

/** A group's figures as plain data. */
export function plain(group) {
  const fields = [
    "key",
    "runs",
    "unknownCostRuns",
    "spend",
    "estimatedCost",
    "unpricedCalls",
    "unpricedTokens",
  ];
  const more = [
    "looseCalls",
    "atStake",
    "firstAt",
    "lastAt",
    "cost",
    "ceiling",
    "refusedRuns",
    "pathologies",
  ];
  return {
    ...Object.fromEntries([...fields, ...more].map((field) => [field, group[field]])),
    middle: group.band(0.4, 0.6),
    histogram: group.histogram(1),
    spreads: group.spreads(),
    tokens: group.tokensByClass(),
  };
}
