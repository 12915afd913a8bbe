import stringWidth from "string-width";
import { printable } from "../../core/index.ts";

export interface Column {
  title: string;
  align: "left" | "right";
}

export const words = (...titles: string[]): Column[] => titles.map((title) => ({ title, align: "left" }));
export const figures = (...titles: string[]): Column[] => titles.map((title) => ({ title, align: "right" }));

const MAX_CELL_WIDTH = 48;

/** Aligned lines, each ending in a newline. A cell may hold any text; a long one loses its middle. */
export function table(columns: Column[], rows: string[][]): string {
  const lines = [columns.map(({ title }) => title), ...rows].map((cells) => cells.map(fit));
  const widths = columns.map((_, at) =>
    lines.reduce((most, cells) => Math.max(most, cells[at]?.width ?? 0), 0),
  );
  const pad = ({ text, width }: ReturnType<typeof fit>, at: number) => {
    const space = " ".repeat((widths[at] ?? width) - width);
    return columns[at]?.align === "right" ? space + text : text + space;
  };
  return lines.map((cells) => `${cells.map(pad).join("  ").trimEnd()}\n`).join("");
}

function fit(cell: string): { text: string; width: number } {
  const text = printable(cell);
  const width = widthOf(text);
  if (width <= MAX_CELL_WIDTH) return { text, width };
  const characters = [...text];
  for (let kept = MAX_CELL_WIDTH / 2 - 1; ; kept--) {
    const short = `${characters.slice(0, kept).join("")}…${characters.slice(-kept).join("")}`;
    if (widthOf(short) <= MAX_CELL_WIDTH) return { text: short, width: widthOf(short) };
  }
}

const widthOf = (text: string) => (/^[ -~×]*$/.test(text) ? text.length : stringWidth(text));
