import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import { formatMoneyTick } from "../format.ts";

export interface Plot extends Omit<uPlot.Options, "width" | "height"> {
  data: uPlot.AlignedData;
}

interface ChartProps {
  /** What it shows, for those who cannot see it. */
  label: string;
  height: number;
  /** Called again when one of `inputs` or the colour scheme changes. */
  plot(): Plot;
  inputs: unknown[];
  /** What to say about the point under the cursor. */
  describe(index: number): ComponentChildren;
  /** Called with the stretch of the x axis that was dragged over. Without it, dragging zooms. */
  onRange?(from: number, to: number): void;
  /** Called on a double click. */
  onReset?(): void;
}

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
      ticks.map((at) => (at % 86_400_000 === 0 ? day : step < 60_000 ? second : minute)(at)),
    ...options,
  });

/** A uPlot chart that follows its box's width and the colour scheme. The arrow keys move its cursor. */
export function Chart({ label, height, plot, inputs, describe, onRange, onReset }: ChartProps) {
  const box = useRef<HTMLDivElement>(null);
  const chart = useRef<uPlot | null>(null);
  const [cursor, setCursor] = useState<{ index: number; left: number } | null>(null);

  useLayoutEffect(() => {
    const element = box.current as HTMLDivElement;
    const size = () => ({ width: element.clientWidth, height });
    function draw() {
      const { data, hooks, cursor, ...options } = plot();
      const setSelect = (u: uPlot) => {
        const { left, width } = u.select;
        if (width > 0) onRange?.(u.posToVal(left, "x"), u.posToVal(left + width, "x"));
      };
      const follow = ({ cursor: { idxs, left = 0 }, over }: uPlot) => {
        const index = idxs?.[0] ?? -1;
        setCursor(index < 0 || left < 0 ? null : { index, left: left + over.offsetLeft });
      };
      const all: uPlot.Options = {
        ...size(),
        ms: 1,
        tzDate: (at) => uPlot.tzDate(new Date(at), "Etc/UTC"),
        legend: { show: false },
        cursor: {
          ...cursor,
          y: false,
          points: { show: false },
          drag: { x: true, dist: 8, setScale: !onRange },
        },
        hooks: { ...hooks, setCursor: [follow], setSelect: [setSelect] },
        ...options,
      };
      chart.current?.destroy();
      setCursor(null);
      chart.current = new uPlot(all, data, element);
    }
    draw();
    const resizes = new ResizeObserver(() => chart.current?.setSize(size()));
    const scheme = matchMedia("(prefers-color-scheme: dark)");
    resizes.observe(element);
    scheme.addEventListener("change", draw);
    return () => {
      resizes.disconnect();
      scheme.removeEventListener("change", draw);
      chart.current?.destroy();
      chart.current = null;
    };
  }, inputs);

  function move(event: KeyboardEvent) {
    if (!chart.current || event.altKey || event.metaKey) return;
    const [points] = chart.current.data;
    const at = cursor?.index ?? -1;
    const index = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: points.length - 1 }[event.key] ?? -1;
    const x = points[index];
    if (x === undefined) return;
    event.preventDefault();
    const left = chart.current.valToPos(x, "x");
    chart.current.setCursor({ left, top: 1 }, false);
    setCursor({ index, left: left + chart.current.over.offsetLeft });
  }
  const onLeft = cursor && cursor.left > (box.current?.clientWidth ?? 0) / 2;
  return (
    <figure
      class="chart"
      aria-label={label}
      // biome-ignore lint/a11y/noNoninteractiveTabindex: the arrow keys move its cursor
      tabIndex={0}
      onKeyDown={move}
      onDblClick={() => onReset?.()}
      onBlur={() => setCursor(null)}
    >
      <div ref={box} />
      <output class={onLeft ? "tip before" : "tip"} style={{ left: `${cursor?.left ?? 0}px` }}>
        {cursor && describe(cursor.index)}
      </output>
    </figure>
  );
}

/** `tone` names one of the style sheet's colours. */
export const Key = ({
  tone,
  line,
  children,
}: {
  tone: string;
  line?: boolean;
  children: ComponentChildren;
}) => (
  <span class={line ? "key line" : "key"} style={{ "--tone": `var(--${tone})` }}>
    {children}
  </span>
);
