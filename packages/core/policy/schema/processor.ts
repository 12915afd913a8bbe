import * as z from "zod/mini";
import { readLongDuration, readSize, readUrl } from "../quantities.ts";
import { certificates } from "./certificates.ts";
import {
  about,
  aboveZero,
  count,
  fields,
  named,
  oneOf,
  oneOrMore,
  optional,
  optionalFields,
  period,
  quantity,
  scalar,
  shorthand,
  text,
  threshold,
} from "./parts.ts";

const size = quantity(aboveZero(readSize));

// A URL with a variable in it is checked by the processor, which expands it.
const url = scalar(z.string(), (value) =>
  value.includes("${") ? value.trim() : readUrl(value, ["http", "https", "grpc", "grpcs"]),
);

const destinationOptions = () => ({
  protocol: about(
    "The OTLP transport, where the URL's scheme does not say.",
    oneOf("http", "http/protobuf", "grpc"),
  ),
  headers: about("Headers sent with each batch.", named(text)),
  compression: about("How batches are compressed. Defaults to none.", oneOf("gzip", "none")),
  tls: about("Certificates for this destination.", certificates),
  timeout: about("How long one attempt may take. Defaults to 30s.", period),
  queue: about(
    "This destination's queue.",
    optionalFields(() => ({
      concurrency: about("Batches in flight at once. Defaults to 8.", count),
      maxSize: about(
        "How much may wait for it, such as 256MiB. Past that it skips its oldest batches.",
        size,
      ),
    })),
  ),
});

const destination = fields(() => ({
  url: about("An OTLP endpoint.", url),
  ...optional(destinationOptions()),
}));

export const processorSchema = optionalFields(() => ({
  forward: about(
    "Where spans are passed on: URLs, or destinations with settings.",
    oneOrMore(z.union([url, destination])),
  ),
  maxBatchSize: about("The largest batch, once decompressed, such as 64MiB.", size),
  maxSpoolSize: about("The most that the spool may hold, such as 4GiB.", size),
  maxLabelValues: about("How many values one metric label may take.", count),
}));

const keptFor = threshold(aboveZero(readLongDuration));

export const retentionSchema = z.union([
  shorthand(keptFor, (ms) => ({ totals: ms, steps: ms })),
  optionalFields(() => ({
    totals: about("How long each run's totals are kept.", keptFor),
    steps: about("How long each run's steps are kept.", keptFor),
  })),
]);
