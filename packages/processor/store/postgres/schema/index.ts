import { FORMAT_1 } from "./format-1.ts";
import { FORMAT_2 } from "./format-2.ts";

/**
 * Entry N takes a database from format N to format N + 1. Add to the end; never edit a released entry.
 * An entry need not fill the roll-ups: they are worked out again from the runs afterwards.
 */
export const MIGRATIONS = [FORMAT_1, FORMAT_2];
