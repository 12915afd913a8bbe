import { calcPrice, waitForUpdate } from "@pydantic/genai-prices";
import fc from "fast-check";
import { expect, test } from "vitest";
import { allInput, allOutput } from "../usage.ts";
import { createPriceBook } from "./index.ts";

const providers = (await waitForUpdate()) ?? [];
const models = providers.flatMap(({ id, models }) =>
  models.map((entry) => ({ provider: id, entry, model: nameOf(entry) })),
);
const book = createPriceBook();
const moments = ["2024-06-01T03:00Z", "2026-03-01T20:00Z", "2026-12-20T07:00Z", "2030-01-01T12:00Z"].map(
  Date.parse,
);

/** Not every id is a name that its own entry matches. */
function nameOf({ id, match }) {
  const first = (match.or ?? match.and)?.[0] ?? match;
  return first.equals ?? first.starts_with ?? first.contains ?? id;
}

/** Usage with every detail that the price list has a rate for, in our terms and in the catalogue's. */
function usageFor(prices, scale, detailed) {
  const output = prices.output_mtok === undefined ? 0 : scale;
  const tokens = {
    input: 211 * scale,
    cacheRead: 97 * scale,
    cacheWrite: 53 * scale,
    output: 71 * output,
    reasoning: 13 * output,
  };
  const details = {};
  const inTotals = /^(input|output|cache_read|cache_write|output_reasoning|requests)_(mtok|kcount)$/;
  for (const key of detailed ? Object.keys(prices) : []) {
    if (!inTotals.test(key))
      details[key.replace("_mtok", "_tokens").replace("_kcount", "")] = key.startsWith("input") ? 17 : 7;
  }
  const theirs = {
    input_tokens: allInput(tokens),
    cache_read_tokens: tokens.cacheRead,
    cache_write_tokens: tokens.cacheWrite,
    output_tokens: allOutput(tokens),
    output_reasoning_tokens: tokens.reasoning,
    ...details,
  };
  return { ours: { tokens, details }, theirs };
}

test("every model that the catalogue prices by the token costs what calcPrice says", () => {
  const wrong = [];
  let compared = 0;
  for (const { provider, entry, model } of models) {
    const variants = (entry.price_variants ?? []).filter(({ when }) => !when.route);
    for (const at of Array.isArray(entry.prices) || entry.price_variants ? moments : moments.slice(-1)) {
      // Before a tier's prices start, calcPrice takes no notice of the tier.
      const started = variants.filter(({ constraint }) => !(at < Date.parse(constraint?.start_date)));
      for (const priceContext of [{}, ...started.map(({ when }) => when)]) {
        const options = { providerId: provider, timestamp: new Date(at), priceContext };
        const prices = calcPrice({}, model, options)?.model_price;
        if (prices?.input_mtok === undefined) continue;
        const serviceTier = priceContext.service_tier ?? priceContext.processing;
        for (const { ours, theirs } of [
          usageFor(prices, 1, false),
          usageFor(prices, 3, true),
          usageFor(prices, 997, true),
        ]) {
          const expected = calcPrice(theirs, model, options).total_price * 1e9;
          const { total, ...parts } =
            book.find({ model, provider, at })?.cost({ ...ours, serviceTier }) ?? {};
          const sum = Object.values(parts).reduce((a, b) => a + b, 0);
          if (!(Math.abs(total - expected) <= 0.501) || sum !== total)
            wrong.push({ provider, model, total, expected });
          compared++;
        }
      }
    }
  }
  expect(wrong).toEqual([]);
  expect(compared).toBeGreaterThan(5000);
});

test("the worst rates never undercut the cost of a call with that exposure", () => {
  const rich = models.filter(({ entry }) =>
    /tiers|audio|image|video|1h|kcount|reasoning/.test(JSON.stringify(entry.prices)),
  );
  const count = fc.oneof(fc.constant(0), fc.nat(300), fc.nat(300_000));
  const call = fc.record({
    listed: fc.oneof(fc.constantFrom(...models), fc.constantFrom(...rich)),
    at: fc.constantFrom(...moments),
    tokens: fc.record({ input: count, cacheRead: count, cacheWrite: count, output: count, reasoning: count }),
    spare: count,
    part: count,
    servedAsAsked: fc.boolean(),
    exposure: fc.record({
      serviceTier: fc.constantFrom(undefined, "priority", "flex", "batch"),
      cacheWrite: fc.constantFrom(undefined, "5m", "1h"),
      inputMedia: fc.subarray(["audio", "image", "video"]),
      outputMedia: fc.subarray(["audio", "image"]),
      hostedUses: fc.record({ web_searches: fc.nat(5), storage_searches: fc.nat(5) }),
    }),
  });
  fc.assert(
    fc.property(call, ({ listed, at, tokens, spare, part, servedAsAsked, exposure }) => {
      const price = book.find({ ...listed, at });
      fc.pre(price !== undefined);
      if (!exposure.cacheWrite && price.model.includes("claude")) tokens.cacheWrite = 0;
      const details = {
        ...exposure.hostedUses,
        output_citation_tokens: part >> 2,
        output_video_tokens: part >> 2,
      };
      if (exposure.cacheWrite === "1h") details.cache_write_1h_tokens = part;
      for (const medium of exposure.inputMedia) details[`input_${medium}_tokens`] = part;
      for (const medium of exposure.outputMedia) details[`output_${medium}_tokens`] = part;
      const { total } = price.cost({
        tokens,
        details,
        serviceTier: servedAsAsked ? exposure.serviceTier : undefined,
      });
      const { input, output, fixed } = price.worstRates(allInput(tokens) + spare, exposure);
      expect(Math.ceil(input * allInput(tokens) + output * allOutput(tokens)) + fixed).toBeGreaterThanOrEqual(
        total,
      );
    }),
    { seed: 1, numRuns: 10_000 },
  );
});

test("the version names the catalogue's latest change", () => {
  expect(book.version).toMatch(/^genai-prices.* 20\d\d-\d\d-\d\d$/);
});
