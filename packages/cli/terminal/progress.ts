const TERMINAL = { afterMs: 500, everyMs: 100 };
/** A log cannot be redrawn, so it gets a line only now and then. */
const LOG = { afterMs: 10_000, everyMs: 10_000 };
const CLEAR_LINE = "\r\u001b[K";

/** Shows on standard error how far long work has come. Quick work shows nothing. */
export function progress(label: string, total = 0) {
  const redraws = process.stderr.isTTY && process.env.TERM !== "dumb";
  const { afterMs, everyMs } = redraws ? TERMINAL : LOG;
  const started = performance.now();
  let due = started + afterMs;
  let drawn = false;
  return {
    /** With no total, it shows the time taken. */
    update(done: number, of = total): void {
      const now = performance.now();
      if (now < due) return;
      due = now + everyMs;
      const extent = of > 0 ? `${Math.floor((100 * done) / of)}%` : `${Math.round((now - started) / 1000)}s`;
      process.stderr.write(redraws ? `${CLEAR_LINE}${label} ${extent}` : `${label} ${extent}\n`);
      drawn = redraws;
    },
    done(): void {
      if (drawn) process.stderr.write(CLEAR_LINE);
    },
  };
}

/** The same pages, with progress shown as their items are read. */
export async function* tracked<Item>(
  label: string,
  pages: AsyncIterable<Item[]>,
  total: number,
): AsyncIterable<Item[]> {
  const bar = progress(label, total);
  let done = 0;
  try {
    for await (const page of pages) {
      yield page;
      done += page.length;
      bar.update(done);
    }
  } finally {
    bar.done();
  }
}
