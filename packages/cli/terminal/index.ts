export { notesText } from "./notes.ts";
export { optionParser, repeated } from "./option-parser.ts";
export { print, printJson, printJsonList } from "./print.ts";
export { progress, tracked } from "./progress.ts";
export { smallHistograms } from "./small-histograms.ts";
export { type Column, figures, table, words } from "./table.ts";
