// The URL's query is the page's whole state, so every view can be linked to and the back button works.
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";

/** A parameter that is `undefined` is left out. */
export type Target = Record<string, string | undefined>;

export interface ViewProps {
  query: URLSearchParams;
}

const FILTERS = ["since", "until", "clock", "tenant", "user", "entryPoint", "serviceVersion"];

export const pick = (query: URLSearchParams, names: string[]): Target =>
  Object.fromEntries([...query].filter(([name]) => names.includes(name)));

/** What carries over from one view to the next. */
export const filtersOf = (query: URLSearchParams): Target => pick(query, FILTERS);

export const NO_FILTERS: Target = Object.fromEntries(FILTERS.map((name) => [name, undefined]));

/** The present view, with some parameters changed. */
export const here = (changes: Target): Target => ({
  ...Object.fromEntries(new URLSearchParams(location.search)),
  ...changes,
});

export function searchOf(target: Target): string {
  const given = Object.entries(target).filter((entry): entry is [string, string] => entry[1] !== undefined);
  return `?${new URLSearchParams(given)}`;
}

export function go(target: Target, { replace = false } = {}): void {
  const search = searchOf(target);
  const same = search === (location.search || "?");
  history[replace || same ? "replaceState" : "pushState"](null, "", search);
  dispatchEvent(new PopStateEvent("popstate"));
}

/** Changes a filter. The list that it gives starts at its first page. */
export const narrow = (changes: Target): void => go(here({ ...changes, page: undefined }));

export function useQuery(): URLSearchParams {
  const [query, setQuery] = useState(() => new URLSearchParams(location.search));
  useLayoutEffect(() => {
    const update = () => setQuery(new URLSearchParams(location.search));
    addEventListener("popstate", update);
    return () => removeEventListener("popstate", update);
  }, []);
  return query;
}

interface LinkProps {
  to: Target;
  children: ComponentChildren;
  class?: string;
  title?: string;
  current?: boolean;
  /** The id of the section to bring into view. */
  reveal?: string;
}

const VIEW_NAMES = ["view", "class", "trace", "span"];

export function Link({ to, current, reveal, ...rest }: LinkProps) {
  function follow(event: MouseEvent) {
    if (event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    const from = here({});
    go(to);
    if (VIEW_NAMES.some((name) => from[name] !== to[name])) scrollTo(0, 0);
    if (reveal) {
      requestAnimationFrame(() => {
        const section = document.getElementById(reveal);
        section?.scrollIntoView();
        section?.focus({ preventScroll: true });
      });
    }
  }
  return <a href={searchOf(to)} aria-current={current ? "true" : undefined} onClick={follow} {...rest} />;
}
