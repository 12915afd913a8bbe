/** Reads each column when it is first asked for, and keeps it. */
export function once<Name>(read: (name: Name) => Float64Array): (name: Name) => Float64Array {
  const columns = new Map<Name, Float64Array>();
  return (name) => {
    const column = columns.get(name) ?? read(name);
    columns.set(name, column);
    return column;
  };
}
