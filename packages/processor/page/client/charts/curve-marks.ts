import uPlot from "uplot";
import { colour, FONT } from "./axes.ts";

/** Positions are values on the chart's scales. */
export interface Marks {
  ceiling: { at: number; label: string } | undefined;
  lines: { at: number; label: string; tone: string }[];
  stretches: { from: number; to: number; label: string }[];
}

/** Each stretch has a lane of its own above the curve. */
export const LANE_HEIGHT = 22;
const LABEL_HEIGHT = 18;
const PADDING = 5;

interface Label {
  text: string;
  tone: string;
  x: number;
  y: number;
  width: number;
}

const overlap = (a: Label, b: Label) =>
  Math.abs(a.y - b.y) < LABEL_HEIGHT && a.x < b.x + b.width && b.x < a.x + a.width;

/** Draws the ceiling, the ladder's rungs and the pathologies on a cost curve, with labels that never overlap. */
export function drawMarks(chart: uPlot, { ceiling, lines, stretches }: Marks): void {
  const { ctx } = chart;
  const ratio = uPlot.pxRatio;
  const [width, height] = [chart.bbox.width / ratio, chart.bbox.height / ratio];
  const xOf = (at: number) => Math.round(chart.valToPos(at, "x"));
  ctx.save();
  ctx.translate(chart.bbox.left, chart.bbox.top);
  ctx.scale(ratio, ratio);
  ctx.font = `600 11px ${FONT}`;
  ctx.textAlign = "left";
  ctx.textBaseline = "middle";

  /** It starts at `anchor`, or ends there when it would not fit. */
  function labelAt(text: string, tone: string, anchor: number, y: number): Label {
    const own = ctx.measureText(text).width + 2 * PADDING;
    return { text, tone, x: Math.max(0, anchor + own > width ? anchor - own : anchor), y, width: own };
  }
  function box(tone: string, x: number, y: number, across: number) {
    ctx.fillStyle = colour(tone);
    ctx.beginPath();
    ctx.roundRect(x, y, across, LABEL_HEIGHT, 3);
    ctx.fill();
  }
  function write({ text, x, y }: Label, tone: string) {
    ctx.fillStyle = colour(tone);
    ctx.fillText(text, x + PADDING, y + LABEL_HEIGHT / 2 + 0.5);
  }
  function dashed(tone: string, from: [number, number], to: [number, number]) {
    ctx.strokeStyle = colour(tone);
    ctx.lineWidth = 1;
    ctx.setLineDash([4, 3]);
    ctx.beginPath();
    ctx.moveTo(...from);
    ctx.lineTo(...to);
    ctx.stroke();
  }

  for (const [lane, stretch] of stretches.entries()) {
    const [from, to] = [Math.max(0, xOf(stretch.from)), Math.min(width, xOf(stretch.to))];
    if (to < from) continue;
    const y = (lane - stretches.length) * LANE_HEIGHT - 4;
    box("lane", from, y, Math.max(3, to - from));
    write(labelAt(stretch.label, "warn", from, y), "warn");
  }

  const labels: Label[] = [];
  if (ceiling) {
    const y = Math.round(chart.valToPos(ceiling.at, "y")) + 0.5;
    dashed("ceiling", [0, y], [width, y]);
    labels.push(labelAt(ceiling.label, "ceiling", 0, y - LABEL_HEIGHT / 2));
  }
  for (const line of lines) {
    const x = xOf(line.at);
    if (x < 0 || x > width + 1) continue;
    dashed(line.tone, [x + 0.5, 0], [x + 0.5, height]);
    // Labels stack from the bottom. The policy acts late in a run, where a label at the top would hide the curve.
    const label = labelAt(line.label, line.tone, x, height - LABEL_HEIGHT - 6);
    while (labels.some((other) => overlap(other, label))) label.y -= LANE_HEIGHT;
    labels.push(label);
  }
  for (const label of labels) {
    box(label.tone, label.x, label.y, label.width);
    write(label, "card");
  }
  ctx.restore();
}
