import { render } from "preact";
import { useEffect, useErrorBoundary } from "preact/hooks";
import { filtersOf, Link, useQuery } from "./location.tsx";
import { FindRun } from "./parts/find-run.tsx";
import { Problem } from "./parts/loaded.tsx";
import { ClassPage } from "./views/class.tsx";
import { ClassesPage } from "./views/classes.tsx";
import { ControlPage } from "./views/control.tsx";
import { RunPage } from "./views/run.tsx";
import { RunListPage } from "./views/run-list.tsx";
import { SpendPage } from "./views/spend.tsx";

function viewOf(query: URLSearchParams) {
  if (query.has("trace")) return { View: RunPage, id: `run ${query.get("trace")} ${query.get("span")}` };
  if (query.get("view") === "spend") return { View: SpendPage, id: "spend" };
  if (query.get("view") === "runs") return { View: RunListPage, id: "runs" };
  if (query.get("view") === "control") return { View: ControlPage, id: "control" };
  if (query.has("class")) return { View: ClassPage, id: `class ${query.get("class")}` };
  return { View: ClassesPage, id: "classes" };
}

function Page() {
  const query = useQuery();
  const { View, id } = viewOf(query);
  const [error, recover] = useErrorBoundary();
  useEffect(() => (error ? recover() : undefined), [query]);
  const filters = filtersOf(query);
  return (
    <>
      <header class="masthead">
        <Link class="brand" to={{}}>
          <img src="icon.svg" alt="" width="22" height="22" />
          Runledger
        </Link>
        <nav aria-label="Views">
          <Link to={filters} current={!["spend", "runs", "control"].includes(id)}>
            Task classes
          </Link>
          <Link to={{ view: "spend", ...filters }} current={id === "spend"}>
            Spend
          </Link>
          <Link to={{ view: "runs", ...filters }} current={id === "runs"}>
            Runs
          </Link>
          <Link to={{ view: "control" }} current={id === "control"}>
            Limits
          </Link>
        </nav>
        <FindRun text={query.get("id") ?? ""} />
      </header>
      <main>
        {error ? (
          <Problem message={`This view cannot be drawn: ${error}`} />
        ) : (
          <View key={id} query={query} />
        )}
      </main>
    </>
  );
}

render(<Page />, document.body);
