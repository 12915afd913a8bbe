export { notesText } from "./notes.ts";
export { optionParser } from "./option-parser.ts";
export { print, printJson, printJsonList } from "./print.ts";
export { progress, tracked } from "./progress.ts";
export { smallHistograms } from "./small-histograms.ts";
export { type Column, table } from "./table.ts";
