import type uPlot from "uplot";
import { DAY_MS, formatMoneyTick } from "../format.ts";

export const FONT = "system-ui, sans-serif";

/** A canvas cannot use the style sheet's variables, so they are read when it is drawn. */
export const colour = (name: string): string =>
  getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

export const axis = (options: uPlot.Axis = {}): uPlot.Axis => ({
  stroke: colour("muted"),
  font: `12px ${FONT}`,
  grid: { stroke: colour("line"), width: 1 },
  ticks: { show: false },
  ...options,
});

export const moneyAxis = (options: uPlot.Axis = {}): uPlot.Axis =>
  axis({
    // A log axis leaves some of its ticks without a label.
    values: (_, ticks: (number | null)[]) =>
      ticks.map((cost) => (cost === null ? "" : formatMoneyTick(cost))),
    size: (_, labels) => 16 + 7 * Math.max(3, ...(labels ?? []).map((label) => label.length)),
    ...options,
  });

const dateFormat = (options: Intl.DateTimeFormatOptions) =>
  new Intl.DateTimeFormat("en-GB", { timeZone: "UTC", ...options }).format;
const day = dateFormat({ day: "numeric", month: "short" });
const minute = dateFormat({ timeStyle: "short" });
const second = dateFormat({ timeStyle: "medium" });

/** For a scale in epoch milliseconds. Midnight is labelled with its date. */
export const timeAxis = (options: uPlot.Axis = {}): uPlot.Axis =>
  axis({
    size: 30,
    space: 70,
    grid: { show: false },
    values: (_plot, ticks, _axis, _space, step) =>
      ticks.map((at) => (at % DAY_MS === 0 ? day : step < 60_000 ? second : minute)(at)),
    ...options,
  });
