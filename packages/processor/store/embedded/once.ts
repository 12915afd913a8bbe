/** Reads each column when it is first asked for, and keeps it. */
export function once<Name, Column>(read: (name: Name) => Column): (name: Name) => Column {
  const columns = new Map<Name, Column>();
  return (name) => {
    const column = columns.get(name) ?? read(name);
    columns.set(name, column);
    return column;
  };
}
