import type { Label, Selection } from "../store/index.ts";
import { family } from "./exposition.ts";
import { LabelCap, OTHER } from "./label-cap.ts";
import { type Measure, samplesOf } from "./measures.ts";

/**
 * For each measure, a figure for each series. Prometheus takes a counter that falls for one that restarted,
 * and adds its whole value again. So when a late span moves a run to another series, `shown` stands still
 * until `actual` has caught up.
 */
interface Tally {
  actual: number[][];
  shown: number[][];
}

export interface SavedCounters {
  seen: [string, number][];
  tallies: [string, Tally][];
}

interface CountersOptions {
  measures: Measure[];
  limit: number;
  reserved(name: string): boolean;
  saved: SavedCounters | undefined;
}

/** The counters and histograms that one label divides. */
export class Counters {
  readonly cap: LabelCap;
  readonly #labelName: string;
  readonly #measures: Measure[];
  readonly #tallies: Map<string, Tally>;

  constructor(label: Label, { measures, limit, reserved, saved }: CountersOptions) {
    this.cap = new LabelCap(label, { limit, reserved, seen: saved?.seen ?? [] });
    this.#labelName = label.replace(/[A-Z]/, "_$&").toLowerCase();
    this.#measures = measures;
    // A measure or series that is not among the saved ones starts at zero.
    const filled = (figures: number[][]) =>
      measures.map(({ series }, measure) => series.map((_, at) => figures[measure]?.[at] ?? 0));
    this.#tallies = new Map(
      saved?.tallies.map(([value, { actual, shown }]) => [
        value,
        { actual: filled(actual), shown: filled(shown) },
      ]),
    );
  }

  update({ added, removed }: { added: Selection; removed: Selection }, now: number): void {
    this.#count(removed, -1);
    this.cap.admit(added, now);
    this.#count(added, 1);
    for (const [value, tally] of this.#tallies) {
      if (value !== OTHER && !this.cap.seen.has(value)) this.#tallies.delete(value);
      tally.shown = combine(tally.shown, tally.actual, Math.max);
    }
  }

  render(): string {
    const families = this.#measures.map((measure, index) => {
      const samples = [...this.#tallies].flatMap(([value, { shown }]) => [
        ...samplesOf(measure, { [this.#labelName]: value }, shown[index] as number[]),
      ]);
      return family(measure, samples);
    });
    return families.join("");
  }

  toJSON(): SavedCounters {
    return { seen: [...this.cap.seen], tallies: [...this.#tallies] };
  }

  #count(runs: Selection, sign: 1 | -1): void {
    for (const [value, values] of this.cap.split(runs)) {
      const zeros = this.#measures.map((measure) => measure.series.map(() => 0));
      const tally = this.#tallies.get(value) ?? { actual: zeros, shown: zeros };
      const figures = this.#measures.map((measure) => measure.of(values));
      tally.actual = combine(tally.actual, figures, (before, change) => before + sign * change);
      this.#tallies.set(value, tally);
    }
  }
}

const combine = (a: number[][], b: number[][], merge: (a: number, b: number) => number) =>
  a.map((figures, measure) => figures.map((figure, series) => merge(figure, b[measure]?.[series] as number)));
