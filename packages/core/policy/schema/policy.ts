import type * as z from "zod/mini";
import { readDollars } from "../quantities.ts";
import { alerts } from "./alerts.ts";
import { gateSchema } from "./gate.ts";
import { requestValue, rule } from "./match.ts";
import {
  about,
  count,
  flag,
  named,
  oneOf,
  oneOrMore,
  optionalFields,
  quantity,
  text,
  textLike,
} from "./parts.ts";
import { limits, pool, timezone } from "./pool.ts";
import { processorSchema, retentionSchema } from "./processor.ts";
import { mode, runSettings, tools } from "./run-settings.ts";

const sharedSettings = {
  ...runSettings,
  tenant: about("Where a request names its tenant.", requestValue),
  user: about("Where a request names its user.", requestValue),
  alerts: about("When the processor alerts, or off.", alerts),
};

const rate = quantity(readDollars);

const model = optionalFields(() => ({
  input: about("US dollars per million input tokens.", rate),
  output: about("US dollars per million output tokens.", rate),
  cacheRead: about("Per million tokens read from a cache. Defaults to input.", rate),
  cacheWrite: about("Per million tokens written to a cache. Defaults to input.", rate),
  cacheWrite1h: about("Per million tokens cached for an hour. Defaults to cacheWrite.", rate),
  reasoning: about("Per million reasoning tokens. Defaults to output.", rate),
  as: about(
    "The models that this gateway alias can stand for. It is budgeted at the dearest one's price.",
    oneOrMore(text),
  ),
  maxOutputTokens: about("The most that the model can write in one call.", count),
}));

const classSchema = optionalFields(() => ({
  match: about("The runs that belong to this class. The first class that matches wins.", oneOrMore(rule)),
  ...sharedSettings,
  limits: about("Ceilings across the runs of this class.", limits),
}));

export const policySchema = optionalFields(() => ({
  $schema: about("Where an editor finds this schema.", text),
  mode,
  boundary: about(
    "What is one run outside every other boundary: each conversation, or the whole process.",
    oneOf("conversation", "process"),
  ),
  defaults: about(
    "What applies to every task class.",
    optionalFields(() => sharedSettings),
  ),
  classes: about("Task classes by name. A class beats the defaults, key by key.", named(classSchema)),
  tools,
  models: about("Prices and aliases that beat the catalogue, by model name.", named(model)),
  limits: about("Ceilings across runs.", limits),
  timezone: about("Where the limits' days, weeks and months begin, such as Europe/Berlin.", timezone),
  control: about("Whether runs can be listed, stopped and granted more. Limits and ask imply it.", flag),
  propagateTo: about(
    "Hosts that may be sent a lease, such as workers.internal, *.svc.local or localhost:8080.",
    oneOrMore(
      textLike(
        /^(?:(?:\*\.)?[\w-]+(?:\.[\w-]+)*|\[[\da-f:.]+\])(?::\d+)?$/i,
        "a host with no scheme or path, such as workers.internal, *.svc.local or localhost:8080",
      ),
    ),
  ),
  acceptBaggage: about("Whether this process takes leases from incoming requests.", flag),
  pool: about("The Redis or Valkey server that machines share, or memory to share nothing.", pool),
  alerts: sharedSettings.alerts,
  gate: about("Settings of `runledger gate`.", gateSchema),
  processor: about("Settings of `runledger serve`. Agents ignore them.", processorSchema),
  retention: about("How long the processor keeps runs, or off to keep them for ever.", retentionSchema),
}));

/**
 * A policy as it is written, in `runledger.yaml` or in code. In code a duration may be milliseconds.
 *
 * @example
 * const policy: PolicyInput = { defaults: { ceilings: { usd: 2 } }, classes: { extraction: { preset: "verify" } } };
 */
export type PolicyInput = z.input<typeof policySchema>;
/** The same once validated: money in nanos, time in milliseconds, shares as fractions, `off` as `Infinity`. */
export type PolicySettings = z.output<typeof policySchema>;
export type ClassSettings = z.output<typeof classSchema>;
