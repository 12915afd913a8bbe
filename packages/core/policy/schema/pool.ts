import * as z from "zod/mini";
import { BadValue, readLongDuration, readMoney, readShare, readUrl, type Written } from "../quantities.ts";
import type { Limit } from "../resolved.ts";
import { fold } from "../spelling.ts";
import { certificates } from "./certificates.ts";
import {
  about,
  aboveZero,
  fields,
  named,
  oneOf,
  oneOrMore,
  optional,
  optionalFields,
  quantity,
  scalar,
  text,
  threshold,
} from "./parts.ts";

const CALENDAR_UNITS = { hour: "hourly", day: "daily", week: "weekly", month: "monthly" } as const;

function readWindow(value: Written): Limit["window"] {
  const word = fold(String(value));
  const [unit] = Object.entries(CALENDAR_UNITS).find((spellings) => spellings.includes(word)) ?? [];
  if (unit) return unit as keyof typeof CALENDAR_UNITS;
  if (/^[a-z]+$|\d ?mo(nths?)?$/i.test(String(value).trim())) {
    throw new BadValue(
      `${JSON.stringify(value)} is not understood. Write hour, day, week or month, or a duration such as 12h`,
    );
  }
  return aboveZero(readLongDuration)(value);
}

export const limits = oneOrMore(
  fields(() => ({
    per: about("Whose runs count together.", oneOf("tenant", "user", "taskClass")),
    usd: about("US dollars in one window.", quantity(readMoney)),
    window: about(
      "The calendar's hour, day, week or month, or a duration such as 12h.",
      scalar(z.union([z.number(), z.string()]), readWindow),
    ),
    ...optional({
      overrides: about(
        "Other amounts, by name or by a pattern such as trial-*.",
        named(threshold(readMoney)),
      ),
      warnAt: about("Alert when this share is spent.", quantity(aboveZero(readShare))),
    }),
  })),
);

export const timezone = scalar(z.string(), (name) => {
  try {
    return new Intl.DateTimeFormat("en-US", { timeZone: name.trim() }).resolvedOptions().timeZone;
  } catch {
    throw new BadValue(`${JSON.stringify(name)} is no time zone. Write one such as Europe/Berlin or UTC`);
  }
});

export const redisUrl = scalar(z.string(), (url) => readUrl(url, ["redis", "rediss"]));

export const pool = z.union([
  scalar(z.string(), (word) => {
    if (fold(word) === "memory") return "memory" as const;
    throw new BadValue("write memory, or keys such as { url: redis://localhost:6379 }");
  }),
  optionalFields(() => ({
    url: about("Such as redis://localhost:6379. RUNLEDGER_REDIS_URL beats it.", redisUrl),
    nodes: about("More Sentinels or Cluster nodes, for when the one at url is down.", oneOrMore(redisUrl)),
    master: about("The master's name, where the Sentinels watch several.", text),
    tls: about("Certificates for a rediss:// server.", certificates),
    whenDown: about("What becomes of new spending while it cannot be reached.", oneOf("refuse", "allow")),
  })),
]);
