import { printable } from "../../core/index.ts";

export const notesText = (notes: readonly string[]): string =>
  notes.map((note) => `Note: ${printable(note)}\n`).join("");
