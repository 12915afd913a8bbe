/** Text from a terminal or an editor's hint, with its options and variables as code and nothing else as markup. */
export const prose = (text) =>
  text
    .split(/(`[^`]*`)/)
    .map((part, n) =>
      n % 2
        ? part
        : part
            .replace(/[*<]/g, "\\$&")
            .replace(/\$?\b[A-Z]+(?:_[A-Z]+)+\b|(?<!\w)--[a-z][a-z\d-]*|[\w()]+:\/\/\S*[\w/]/g, "`$&`"),
    )
    .join("");

export const code = (text) => `\`${text}\``;

/** A table with aligned columns. A column with nothing under its heading is left out. */
export function table(headings, rows) {
  const columns = headings
    .map((heading, n) => [heading, ...rows.map((row) => (row[n] ?? "").replaceAll("|", "\\|"))])
    .filter((cells) => cells.slice(1).some(Boolean))
    .map((cells) => {
      const width = Math.max(...cells.map((cell) => cell.length));
      return cells.map((cell) => cell.padEnd(width)).toSpliced(1, 0, "-".repeat(width));
    });
  return columns[0].map((_, n) => `| ${columns.map((cells) => cells[n]).join(" | ")} |`).join("\n");
}
