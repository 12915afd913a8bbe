import type { Dimension } from "../store/index.ts";

/** What `--by` takes, and the field that each becomes in JSON. */
const DIMENSIONS = {
  class: "taskClass",
  tenant: "tenant",
  user: "user",
  "entry-point": "entryPoint",
  model: "model",
  provider: "provider",
  day: "day",
  service: "service",
  "service-version": "serviceVersion",
} as const satisfies Record<string, Dimension>;

export const DIMENSION_NAMES = Object.keys(DIMENSIONS).join(", ");

const letters = (name: string) => name.toLowerCase().replace(/[^a-z]/g, "");

/** `Entry_Point`, `entryPoint` and `entry-point` are one name. */
export function readDimensions(list: string): Dimension[] {
  const read = (written: string) => {
    const known = Object.entries(DIMENSIONS).find((names) => names.map(letters).includes(letters(written)));
    if (!known)
      throw new Error(`Runs cannot be grouped by "${written.trim()}". Choose from ${DIMENSION_NAMES}.`);
    return known[1];
  };
  return list.replace(/,\s*$/, "").split(",").map(read);
}

export const titleOf = (dimension: Dimension): string =>
  Object.entries(DIMENSIONS).find(([, field]) => field === dimension)?.[0] ?? dimension;
