import type { Runs } from "../store/index.ts";
import { type Answer, asJson, failure } from "./answer.ts";
import { classesView, classView } from "./class-views.ts";
import { filtersView } from "./filters-view.ts";
import { labelFilter, timeFilter } from "./query.ts";
import { storedRunList } from "./run-list.ts";
import { spendCsv, spendView } from "./spend-view.ts";
import { versionsView } from "./versions-view.ts";

/** Answers `/api/VIEW` from the stored runs. Money is in nanos, and times are epoch milliseconds. */
export async function answerView(runs: Runs, view: string, query: URLSearchParams): Promise<Answer> {
  const filter = () => ({ ...timeFilter(query), ...labelFilter(query) });
  if (view === "classes") return asJson(await classesView(runs, filter(), query));
  if (view === "class") return asJson(await classView(runs, filter(), query));
  if (view === "versions") return asJson(await versionsView(runs, filter(), query));
  if (view === "runs") return asJson(await storedRunList(runs, filter(), query));
  if (view === "spend") return asJson(await spendView(runs, filter(), query));
  if (view === "spend.csv") return await spendCsv(runs, filter(), query);
  if (view === "filters") return asJson(await filtersView(runs, query));
  if (view === "run") return await storedRun(runs, query);
  return failure(404, `There is no view named "${view}".`);
}

/** With no `span`, the trace's dearest run. */
async function storedRun(runs: Runs, query: URLSearchParams): Promise<Answer> {
  const traceId = query.get("trace")?.toLowerCase() ?? "";
  const [dearest] = await runs.dearest({ traceId, spanId: query.get("span")?.toLowerCase() }, 1);
  if (!dearest) {
    const cause = "Its spans may not have arrived yet, or it may be older than the retention period.";
    return failure(404, `No such run is stored for the trace "${traceId}". ${cause}`);
  }
  const [run] = await runs.sample({ traceId, spanId: dearest.spanId }, 1);
  return asJson(run);
}
