import { createHash } from "node:crypto";
import { deflateSync } from "node:zlib";
import { expect, test } from "vitest";
import { readReply, readRequest, URLS } from "../../../../test/support/wire.ts";

const user = (content) => ({ role: "user", content });
const chat = (messages, more = {}) => readRequest(URLS.chat, { model: "gpt-4o", messages, ...more });
const estimate = (content) => chat([user(content)]).estimateInput();
const noise = (bytes) => createHash("shake256", { outputLength: bytes }).digest();
const prose = "The committee will meet on the first day of the month to review what has changed. ";

test.each([prose, "x", "word ", " ", "the "])(
  "filler of %j is never under a token for four bytes",
  (unit) => {
    for (const times of [1, 40, 20_000])
      expect(estimate(unit.repeat(times))).toBeGreaterThan((unit.length * times) / 4 + 10);
  },
);

test("long prose is not held at much more than that", () => {
  expect(estimate(prose.repeat(2000))).toBeLessThan((prose.length * 2000) / 3.6);
});

// The least tokens per character, by OpenAI's or Gemini's tokenizer, whichever is dearer.
test.each([
  ["Chinese", "今天下午我们在会议室讨论预算问题。".repeat(500), 1.2],
  [
    "rare Chinese characters",
    String.fromCodePoint(...[...noise(2000)].map((n, i) => 0x4e00 + n * 80 + (i % 80))),
    2.2,
  ],
  ["Chinese beyond 16 bits", String.fromCodePoint(...[...noise(2000)].map((n) => 0x20000 + n * 160)), 1.99],
  [
    "Finnish",
    "Talousarviokokouksessa käsiteltiin ensi vuoden hankintoja ja sovittiin, ettei kuluja lisätä. ".repeat(
      300,
    ),
    0.35,
  ],
  ["Samoan", "O le a fono le komiti i le aso muamua o le masina e iloilo ai mea ua suia. ".repeat(300), 0.39],
  ["emoji", "🧬🚀🫠".repeat(500), 1.5],
  ["base64", noise(30_000).toString("base64"), 0.72],
  ["hexadecimal", noise(30_000).toString("hex"), 0.9],
  ["digits", noise(5000).join(""), 1],
  ["minified JSON", JSON.stringify([...noise(2000)].map((id) => ({ id, ok: true }))), 0.45],
])("%s is held at its density", (_name, text, perCharacter) => {
  expect(estimate(text)).toBeGreaterThan(text.length * perCharacter);
});

test("a dense stretch inside long prose is noticed", () => {
  const half = prose.repeat(1000);
  expect(estimate(half + noise(30_000).toString("base64") + half)).toBeGreaterThan(
    half.length * 0.4 + 40_000 * 0.72,
  );
});

test("an image counts as an image, whatever its size in bytes", () => {
  const image = (url) => [{ type: "image_url", image_url: { url } }];
  const inline = estimate(image(`data:image/png;base64,${noise(300_000).toString("base64")}`));
  expect(inline).toBe(estimate(image("https://example.com/a.png")));
  expect(inline).toBeGreaterThan(1445);
  expect(
    chat([user(image("https://example.com/a.png"))], { model: "gpt-4o-mini" }).estimateInput(),
  ).toBeGreaterThan(48_169);
});

test("so does one in Gemini's Interactions", () => {
  const url = "https://generativelanguage.googleapis.com/v1beta/interactions";
  const held = (image) =>
    readRequest(url, {
      model: "gemini-2.5-pro",
      input: [{ type: "image", mime_type: "image/png", ...image }],
    }).estimateInput();
  expect(held({ data: noise(300_000).toString("base64") })).toBeCloseTo(held({ uri: "gs://a/b.png" }), -1);
  expect(held({ uri: "gs://a/b.png" })).toBeGreaterThan(1120);
});

test("a tool's own JSON is text, whatever its members are called", () => {
  const response = { inlineData: { mimeType: "image/png", data: noise(60_000).toString("base64") } };
  const contents = [{ role: "user", parts: [{ functionResponse: { name: "read", response } }] }];
  expect(readRequest(URLS.gemini, { contents }).estimateInput()).toBeGreaterThan(80_000 * 0.72);
});

test("a PDF counts by its pages, also when their list is compressed", () => {
  const pages = "<</Type/Page>>".repeat(40);
  const packed = Buffer.concat([
    Buffer.from("%PDF-1.5 <</Type/ObjStm>>stream\n"),
    deflateSync(pages),
    Buffer.from("\nendstream"),
  ]);
  for (const file of [Buffer.from(`%PDF-1.4 ${pages}`), packed]) {
    const part = {
      type: "file",
      file: { file_data: `data:application/pdf;base64,${file.toString("base64")}` },
    };
    expect(estimate([part])).toBeGreaterThan(40 * 3000);
  }
});

test("audio counts by its length, and may have its own rate", () => {
  const minute = {
    type: "input_audio",
    input_audio: { format: "mp3", data: noise(240_000).toString("base64") },
  };
  expect(estimate([minute])).toBeGreaterThan(60 * 32);
  expect(chat([user([minute])]).exposure.inputMedia).toEqual(["audio"]);
});

test("a later turn builds on the real count, unless what was counted has changed", () => {
  const opening = [user(prose.repeat(500))];
  const measured = (request) => ({ mark: request.mark, inputTokens: 8000, outputTokens: 3000 });
  const previous = measured(chat(opening));
  const next = [...opening, { role: "assistant", content: "Yes" }, user(prose)];
  expect(chat(next).estimateInput(previous)).toBeGreaterThan(8020);
  expect(chat(next).estimateInput(previous)).toBeLessThan(8100);
  expect(
    chat([{ role: "system", content: prose.repeat(500) }, ...next]).estimateInput(previous),
  ).toBeGreaterThan(20_000);
  expect(chat([user(prose.repeat(900)), ...next.slice(1)]).estimateInput(previous)).toBeGreaterThan(18_000);
  const reasoning = { model: "gpt-5" };
  expect(chat(next, reasoning).estimateInput(measured(chat(opening, reasoning)))).toBeGreaterThan(11_000);
});

test("a stored history counts as it was measured, or else generously", () => {
  const respond = (body) => readRequest(URLS.responses, { model: "gpt-5", input: "Go", ...body });
  const first = respond({});
  readReply(first, { id: "resp_1" });
  const previous = { mark: first.mark, inputTokens: 90_000, outputTokens: 500 };
  expect(respond({ previous_response_id: "resp_1" }).estimateInput(previous)).toBeGreaterThan(90_500);
  expect(respond({ previous_response_id: "resp_2" }).estimateInput()).toBeGreaterThan(30_000);
});
