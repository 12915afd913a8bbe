import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";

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
