import { commonestValues } from "../analyse/index.ts";
import { missingBefore } from "../report/index.ts";
import type { Filter, Label, Runs } from "../store/index.ts";
import { labelFilter, timeFilter } from "./query.ts";

const FILTER_VALUES = 200;
const LATEST_RUNS = 50_000;

export type FiltersView = Awaited<ReturnType<typeof filtersView>>;

/**
 * What each filter can be set to. A chosen tenant narrows the list of users. No other label narrows a list, so that a
 * filter can be changed without clearing the others.
 */
export async function filtersView(runs: Runs, query: URLSearchParams) {
  const { taskClass, tenant } = labelFilter(query);
  const all: Filter = { ...timeFilter(query), taskClass };
  const choices = async (label: Label, among: Filter) => {
    const commonest = await commonestValues(runs, among, { label, limit: FILTER_VALUES + 1 });
    const values = commonest.slice(0, FILTER_VALUES).map(({ value }) => value);
    return { values, more: commonest.length > FILTER_VALUES || among.latest !== undefined };
  };
  // Tenants and users can be so many that reading every run's would take longer than the view itself.
  const [total] = (await runs.totals(all, { by: [] })).groups;
  const latest =
    total && total.runs > LATEST_RUNS ? { ...all, until: total.lastAt + 1, latest: LATEST_RUNS } : all;
  return {
    keptFrom: missingBefore(runs, all),
    class: query.has("classes") ? await choices("taskClass", { ...latest, taskClass: undefined }) : undefined,
    tenant: await choices("tenant", latest),
    user: await choices("user", tenant === undefined ? latest : { ...all, tenant }),
    entryPoint: await choices("entryPoint", all),
    serviceVersion: await choices("serviceVersion", all),
  };
}
