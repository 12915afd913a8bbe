import type { ComponentChildren } from "preact";

export interface Column<Row> {
  title: ComponentChildren;
  cell(row: Row): ComponentChildren;
  /**
   * `figure` aligns right, and `wide` takes the spare room. On a narrow screen `extra` is left out, and `own-line` has a
   * line to itself.
   */
  class?: string;
}

interface TableProps<Row> {
  class?: string;
  rows: Row[];
  /** A column that is `false` is left out. */
  columns: (Column<Row> | false)[];
  /** For rows that change places while a cell holds a form. */
  rowKey?(row: Row): string;
  rowClass?(row: Row): string | undefined;
}

export function Table<Row>({ rows, columns, rowKey, rowClass, class: tableClass }: TableProps<Row>) {
  const shown = columns.filter((column) => column !== false);
  return (
    <div class="scroll">
      <table class={tableClass}>
        <thead>
          <tr>
            {shown.map((column) => (
              <th scope="col" class={column.class}>
                {column.title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr key={rowKey?.(row)} class={rowClass?.(row)}>
              {shown.map((column) => (
                <td class={column.class}>{column.cell(row)}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

export const figure = <Row,>(title: string, cell: Column<Row>["cell"], more = ""): Column<Row> => ({
  title,
  cell,
  class: `figure ${more}`,
});
