import { createHash } from "node:crypto";
import { deflateSync } from "node:zlib";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { readRequest, URLS } from "../../../../test/support/wire.ts";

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

// The texts were written for this test, and their counts are those of o200k_base.
test.each([
  ["Hindi", "समिति महीने के पहले दिन बैठक करेगी और देखेगी कि पिछले साल के बजट में क्या बदला है। ", 23],
  ["Bengali", "কমিটি মাসের প্রথম দিনে বৈঠক করবে এবং গত বছরের বাজেটে কী বদলেছে তা দেখবে। ", 23],
  [
    "Russian",
    "Комитет соберётся в первый день месяца, чтобы обсудить изменения в бюджете прошлого года. ",
    21,
  ],
  ["Arabic", "ستجتمع اللجنة في اليوم الأول من الشهر لمراجعة ما تغير في ميزانية العام الماضي. ", 20],
  ["Thai", "คณะกรรมการจะประชุมในวันแรกของเดือนเพื่อทบทวนการเปลี่ยนแปลงของงบประมาณปีที่แล้ว ", 30],
  ["Chinese", "委员会将在每月第一天开会，审查去年预算有哪些变化。", 16],
  ["Japanese", "委員会は月の初日に集まり、昨年の予算の変更点を確認します。", 23],
  ["Korean", "위원회는 매달 첫날에 모여 지난해 예산에서 달라진 점을 검토합니다. ", 24],
])("%s is held about as closely as English", (_name, sentence, tokens) => {
  const ratio = estimate(sentence.repeat(400)) / (tokens * 400);
  expect(ratio).toBeGreaterThan(1.1);
  expect(ratio).toBeLessThan(2.1);
  const elsewhere = chat([user(sentence.repeat(400))], { model: "llama-3.3-70b" }).estimateInput();
  expect(elsewhere / (tokens * 400)).toBeGreaterThan(ratio);
});

describe("a picture", () => {
  const PNG_START = Buffer.from("89504e470d0a1a0a0000000d49484452", "hex");
  function png(width, height) {
    const size = Buffer.alloc(8);
    size.writeUInt32BE(width);
    size.writeUInt32BE(height, 4);
    return `data:image/png;base64,${Buffer.concat([PNG_START, size, noise(30_000)]).toString("base64")}`;
  }
  const link = "https://example.com/a.png";
  const shown = (model, url, detail?) =>
    chat([user([{ type: "image_url", image_url: { url, detail } }])], { model });

  // By the rules and the worked examples of each maker's guide.
  test.each([
    ["gpt-4o", link, "low", 85],
    ["gpt-4o", [1024, 1024], "high", 765],
    ["gpt-4o", [2048, 4096], undefined, 1105],
    ["gpt-4o", link, "auto", 1445],
    ["gpt-4o-mini", [4000, 3000], "low", 2833],
    ["gpt-4o-mini", link, undefined, 48_169],
    ["gpt-5.4", [1024, 1024], "high", 1229],
    ["gpt-5.4", [2048, 2048], "high", 3000],
    ["gpt-5.6", [4000, 3000], "low", 308],
    ["gpt-5.6", [4096, 4096], undefined, 19_661],
    ["claude-opus-4-7", [1920, 1080], undefined, 2691],
    ["claude-opus-4-7", link, undefined, 4784],
    ["claude-sonnet-4-5", [1000, 1000], undefined, 1334],
    ["gemini-3-flash", link, undefined, 1120],
  ])("on %s, %j at detail %s counts %i tokens", (model, size, detail, tokens) => {
    const held =
      shown(model, size === link ? link : png(...size), detail).estimateInput() -
      chat([], { model }).estimateInput();
    expect(held).toBeGreaterThanOrEqual(tokens);
    expect(held).toBeLessThan(tokens + 80);
  });

  test("that cannot be read counts as the largest", () => {
    const largest = shown("gpt-4o", link).estimateInput();
    const starts = ["ffd8ffe0", "47494638", "52494646", "89504e470d0a1a0a", ""];
    const unread = fc.property(fc.constantFrom(...starts), fc.uint8Array({ maxLength: 7 }), (start, rest) => {
      const data = Buffer.concat([Buffer.from(start, "hex"), rest]).toString("base64");
      expect(shown("gpt-4o", `data:image/png;base64,${data}`).estimateInput()).toBe(largest);
    });
    fc.assert(unread, { seed: 3 });
  });

  test("by URL is unseen where the model keeps it at any size", () => {
    const unseen = [
      ["gpt-5.6", link],
      ["gpt-5.6", link, "high"],
      ["gpt-5.5", link],
      ["gpt-5.6", png(9, 9)],
    ];
    expect(unseen.map((each) => shown(...each).unseenInput()?.stored)).toEqual([
      true,
      undefined,
      undefined,
      undefined,
    ]);
  });

  test("keeps a call from a model that would count it for more than was held", () => {
    const request = shown("gpt-4o", link, "low");
    expect([request.on("gpt-4o-mini"), request.on("gpt-4.1")]).toEqual([undefined, { reasons: false }]);
  });
});

test("a token that resumes Claude's turn is no text, and is left to the provider's count", () => {
  const resumption = { type: "enabled", token: noise(300_000).toString("base64") };
  const request = readRequest(URLS.anthropic, {
    model: "claude-opus-5-5",
    messages: [user("Go")],
    resumption,
  });
  expect(request.estimateInput()).toBeLessThan(3000);
  expect(request.unseenInput()).toMatchObject({ stored: true });
  expect(JSON.parse(request.countRequest().body)).toMatchObject({ resumption });
});

test("an image in Gemini's Interactions counts as an image, whatever its size in bytes", () => {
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
  const measured = (request) => ({ shape: request.shape, inputTokens: 8000, outputTokens: 3000 });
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

describe("after a turn that the gate changed", () => {
  const opening = [user(prose.repeat(5000))];
  const next = [...opening, { role: "assistant", content: "Yes" }, user(prose)];
  const tools = ["search", "crawl"].map((name) => ({
    type: "function",
    function: { name, description: prose.repeat(50) },
  }));
  const sentWith = (request, edits) => {
    request.rewrite(edits);
    return { shape: request.shape, inputTokens: 80_000, outputTokens: 10 };
  };
  const afresh = (request) => request.estimateInput();

  test.each([{ dropTools: ["crawl"] }, { toolsOff: true }])(
    "by %j, the next builds on the real count and adds the tools back",
    (edits) => {
      const held = chat(next, { tools }).estimateInput(sentWith(chat(opening, { tools }), edits));
      const ofTools = afresh(chat([], { tools })) - afresh(chat([]));
      expect(held).toBeGreaterThan(80_000 + ofTools);
      expect(held).toBeLessThan(80_200 + ofTools);
    },
  );

  test("and then sent as written, the next adds nothing back", () => {
    const first = chat(opening, { tools });
    first.rewrite({ dropTools: ["crawl"] });
    expect(chat(next, { tools }).estimateInput(sentWith(first, {}))).toBeLessThan(80_200);
  });

  test.each([
    ["to another model", "gpt-4o", { model: "gpt-4o-mini", dropTools: ["crawl"] }],
    ["by a turn that hides its reasoning", "gpt-5", { toolsOff: true }],
  ])("%s, the next is estimated afresh", (_name, model, edits) => {
    const request = chat(next, { model, tools });
    expect(request.estimateInput(sentWith(chat(opening, { model, tools }), edits))).toBe(afresh(request));
  });

  test("by rewriting its history, the next is estimated afresh", () => {
    const converse = (turns) =>
      readRequest(URLS.bedrock, {
        messages: turns.map(({ role, content }) => ({ role, content: [{ text: content }] })),
        toolConfig: { tools: [{ toolSpec: { name: "search" } }] },
      });
    const previous = sentWith(converse(opening), { toolsOff: true });
    expect(converse(next).estimateInput(previous)).toBe(afresh(converse(next)));
  });
});

test("a stored history counts as it was measured, or else generously", () => {
  const respond = (body) => readRequest(URLS.responses, { model: "gpt-5", input: "Go", ...body });
  const first = respond({});
  first.links("resp_1", []);
  const previous = { shape: first.shape, inputTokens: 90_000, outputTokens: 500 };
  expect(respond({ previous_response_id: "resp_1" }).estimateInput(previous)).toBeGreaterThan(90_500);
  expect(respond({ previous_response_id: "resp_2" }).estimateInput()).toBeGreaterThan(30_000);
});

describe("a member named data", () => {
  const text = "委員会は毎月一日に開かれ、変更点を確認します。".repeat(200);
  const cohere = (more) =>
    readRequest("https://api.cohere.com/v2/chat", { model: "command-a-03-2025", messages: [], ...more });

  test.each([[text], [{ text }]])("is counted as text in one of Cohere's documents", (data) => {
    const asTurn = cohere({ messages: [user(text)] }).estimateInput();
    expect(cohere({ documents: [{ data }] }).estimateInput()).toBeGreaterThan(0.9 * asTurn);
  });

  test("is counted as far less where it is encrypted reasoning", () => {
    const data = noise(30_000).toString("base64");
    expect(estimate([{ type: "redacted_thinking", data }])).toBeLessThan(estimate(data) / 2);
  });
});
