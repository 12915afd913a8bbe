const BUFFER_LENGTH = 1 << 16;

// Write errors reach `print` through its callback. Without a listener they would also end the process.
process.stdout.on("error", () => {});

/**
 * Writes to standard output no faster than it is read. A reader that leaves early, as `head` does,
 * ends the writing and is no error.
 */
export async function print(text: string | Iterable<string> | AsyncIterable<string>): Promise<void> {
  let buffer = "";
  for await (const piece of typeof text === "string" ? [text] : text) {
    buffer += piece;
    if (buffer.length < BUFFER_LENGTH) continue;
    if (!(await write(buffer))) return;
    buffer = "";
  }
  await write(buffer);
}

function write(text: string): Promise<boolean> {
  return new Promise((resolve, reject) => {
    process.stdout.write(text, (error?: NodeJS.ErrnoException | null) => {
      if (error && error.code !== "EPIPE") reject(error);
      else resolve(!error);
    });
  });
}

/** Prints one JSON object. A field may be an iterable, or an async one of pages: it is written an item a line as it is read. */
export const printJson = (fields: object): Promise<void> => print(jsonPieces(fields));

async function* jsonPieces(fields: object): AsyncIterable<string> {
  let before = "\n  ";
  yield "{";
  for (const [name, value] of Object.entries(fields)) {
    if (value === undefined) continue;
    yield `${before}${json(name)}: `;
    before = ",\n  ";
    if (
      typeof value !== "object" ||
      value === null ||
      !(Symbol.iterator in value || Symbol.asyncIterator in value)
    ) {
      yield json(value);
      continue;
    }
    let opening = "[";
    for await (const page of Symbol.iterator in value ? [value] : value) {
      let text = "";
      for (const item of page as Iterable<unknown>) {
        text += `${opening}\n    ${json(item)}`;
        opening = ",";
        if (text.length < BUFFER_LENGTH) continue;
        yield text;
        text = "";
      }
      yield text;
    }
    yield opening === "[" ? "[]" : "\n  ]";
  }
  yield "\n}\n";
}

/** JSON leaves these control characters bare, and a terminal would obey them. */
const json = (value: unknown) =>
  JSON.stringify(value).replace(
    /[\u007f-\u009f\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]/g,
    (control) => `\\u${control.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );

/** Prints one JSON array, an item a line. */
export const printJsonList = (items: unknown[]): Promise<void> =>
  print(items.length === 0 ? "[]\n" : `[\n  ${items.map(json).join(",\n  ")}\n]\n`);
