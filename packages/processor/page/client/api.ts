import { useEffect, useState } from "preact/hooks";
import { searchOf, type Target } from "./location.tsx";

export interface Fetched<View> {
  /** Until a changed query is answered, this is the answer to the one before. */
  data: View | undefined;
  stale: boolean;
  error: string | undefined;
}

const REFRESH_MS = 3000;
/** A slow view waits this many times as long as it takes, so an open tab is a small load on a store of any size. */
const REST_FACTOR = 30;
const LONGEST_REST_MS = 60_000;
const REMEMBERED = 12;

/** With recent answers at hand, going back draws at once and the browser can restore its scroll position. */
const recent = new Map<string, { text: string; data: unknown }>();

/** Relative, so the page works under a proxy's path prefix, and without any password in the page's own URL. */
export const apiUrl = (view: string, target: Target): string =>
  new URL(`api/${view}${searchOf(target)}`, location.origin + location.pathname).href;

/** An answer that has not changed is the same object as before, and so redraws nothing. */
async function load(url: string, signal: AbortSignal): Promise<unknown> {
  const response = await fetch(url, { signal }).catch(() => {
    throw new Error("The processor does not answer. Is `runledger serve` still running?");
  });
  const text = await response.text();
  if (!response.ok) {
    const type = response.headers.get("content-type") ?? "";
    if (type.startsWith("application/json")) throw new Error(JSON.parse(text).error);
    throw new Error(`The answer was ${response.status}. ${type.startsWith("text/plain") ? text : ""}`);
  }
  const before = recent.get(url);
  const answer = before?.text === text ? before : { text, data: JSON.parse(text) };
  recent.delete(url);
  recent.set(url, answer);
  for (const old of [...recent.keys()].slice(0, -REMEMBERED)) recent.delete(old);
  return answer.data;
}

const CHANGED = "runledger-changed";

/** After an action, every view asks again at once. */
export const refreshViews = (): void => void dispatchEvent(new Event(CHANGED));

/** One view of the API, kept fresh while the tab is visible. */
export function useApi<View>(view: string, target: Target): Fetched<View> {
  const url = apiUrl(view, target);
  const [last, setLast] = useState<{ url?: string; data?: unknown; error?: string }>({});

  useEffect(() => {
    const abort = new AbortController();
    let timer: number | undefined;
    let frame = 0;
    let tookBefore = 0;
    async function refresh() {
      const started = performance.now();
      const outcome = await load(url, abort.signal).then(
        (data) => ({ data }),
        (error: Error) => ({ data: recent.get(url)?.data, error: error.message }),
      );
      if (abort.signal.aborted) return;
      setLast({ url, ...outcome });
      // A hidden tab gets no frames.
      const whenVisible = () => {
        frame = requestAnimationFrame(refresh);
      };
      // One slow answer, as while the processor starts its reader or the machine is busy, says nothing of the next.
      const took = performance.now() - started;
      const rest = Math.min(LONGEST_REST_MS, REST_FACTOR * Math.min(took, tookBefore));
      tookBefore = took;
      clearTimeout(timer);
      timer = window.setTimeout(whenVisible, Math.max(REFRESH_MS, rest));
    }
    void refresh();
    addEventListener(CHANGED, refresh, { signal: abort.signal });
    return () => {
      abort.abort();
      clearTimeout(timer);
      cancelAnimationFrame(frame);
    };
  }, [url]);

  const answer = last.url === url ? last : recent.get(url);
  const data = (answer ?? last).data as View | undefined;
  return { data, stale: !answer, error: last.url === url ? last.error : undefined };
}
