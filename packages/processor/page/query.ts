import { toName } from "../read/index.ts";
import { readEnd, readTime } from "../report/index.ts";
import type { Filter, OpenFilter } from "../store/index.ts";

/** A parameter that cannot be read. The message is for the person who typed the URL. */
export class BadQuery extends Error {}

/** The parameters that narrow the runs, and the label that each tests. */
const LABELS = {
  class: "taskClass",
  tenant: "tenant",
  user: "user",
  entryPoint: "entryPoint",
  serviceVersion: "serviceVersion",
} as const;

const DEFAULT_ROWS = 50;
const MAX_ROWS = 1000;

/** An empty value selects the runs that have none. A long one is cut as it was when the run was stored. */
export function labelFilter(query: URLSearchParams): Pick<Filter, (typeof LABELS)[keyof typeof LABELS]> {
  const given = Object.entries(LABELS).filter(([name]) => query.has(name));
  return Object.fromEntries(given.map(([name, label]) => [label, toName(query.get(name) ?? "")]));
}

export function timeFilter(query: URLSearchParams) {
  const since = parameter(query, "since", readTime);
  const until = parameter(query, "until", readEnd);
  if (since !== undefined && until !== undefined && since >= until) {
    throw new BadQuery(`The start (${query.get("since")}) must be before the end (${query.get("until")}).`);
  }
  return { since, until, ...(query.get("clock") === "end" && { clock: "endedAt" as const }) };
}

/**
 * An open run belongs to any period that ends after its start, however long ago that was. A period that goes by when
 * runs ended, as an alert's does, leaves none out.
 */
export function openFilter(query: URLSearchParams): OpenFilter {
  const startedBefore = query.get("clock") === "end" ? undefined : parameter(query, "until", readEnd);
  return { ...labelFilter(query), startedBefore };
}

export const rowLimit = (query: URLSearchParams): number =>
  parameter(query, "limit", (text) => {
    if (/^[1-9]\d*$/.test(text) && Number(text) <= MAX_ROWS) return Number(text);
    throw new Error(`Give a number of rows from 1 to ${MAX_ROWS}.`);
  }) ?? DEFAULT_ROWS;

export function parameter<Value>(query: URLSearchParams, name: string, read: (text: string) => Value) {
  const text = query.get(name);
  try {
    return text ? read(text) : undefined;
  } catch (cause) {
    throw new BadQuery(`Cannot read ${name}=${text}. ${(cause as Error).message}`, { cause });
  }
}
