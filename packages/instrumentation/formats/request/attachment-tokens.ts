import { inflateSync } from "node:zlib";
import type { ModelTraits } from "../../../core/index.ts";
import type { Json } from "../json/scan.ts";
import { pictureTokens, sizeOf } from "./picture-tokens.ts";
import { textTokens } from "./text-tokens.ts";

/** A part of a request that is not counted as the text that it is written in. */
export interface Attachment {
  /**
   * `sealed` is reasoning or history that the provider encrypted; `stored` is a reference to such an item;
   * `opaque` is for the provider alone, and never reaches the model.
   */
  kind: "image" | "audio" | "video" | "document" | "sealed" | "stored" | "opaque";
  /** The text that stands for it. */
  node: Json;
  /** Base64, bare or as a data URL. Undefined when the provider fetches the file. */
  data: Json | undefined;
}

export const isFile = ({ kind }: Attachment): boolean =>
  kind !== "sealed" && kind !== "stored" && kind !== "opaque";

/** Some models keep a picture at its size. One that the provider fetches is allowed this much, and is unseen. */
const FETCHED_PICTURE_TOKENS = 12_500;

/** Whether the request shows too little of it to bound its tokens. */
export function isUnseen(attachment: Attachment, model: ModelTraits): boolean {
  const { kind, node, data } = attachment;
  if (kind === "image")
    return (
      !data && attachmentTokens(attachment, model) < pictureTokens(model.pictures, undefined, detailOf(node))
    );
  return kind === "stored" || (isFile(attachment) && !data);
}

/** Where OpenAI's two APIs, the AI SDK and Gemini's two APIs say how closely to look at a picture. */
function detailOf(node: Json): string | undefined {
  const part = node.parent;
  const level = (part?.get("mediaResolution") ?? part?.get("media_resolution"))?.text("level");
  return (
    node.text("detail") ??
    part?.text("detail") ??
    part?.get("providerOptions")?.get("openai")?.text("imageDetail") ??
    part?.text("resolution") ??
    level?.toLowerCase().replace("media_resolution_", "")
  );
}

/** A JPEG gives its size after its metadata, which seldom takes more of its base64 than this. */
const PICTURE_HEAD = 131_072;

function imageTokens({ node, data }: Attachment, { pictures }: ModelTraits): number {
  const tokens = pictureTokens(
    pictures,
    data && sizeOf(decode(data.raw.slice(0, PICTURE_HEAD))),
    detailOf(node),
  );
  return data || "tile" in pictures ? tokens : Math.min(tokens, FETCHED_PICTURE_TOKENS);
}

/** For what the provider fetches, whose size we cannot know. */
const UNSEEN = { audio: 30_000, video: 100_000, document: 50_000, stored: 2000 };

/** Base64 of encrypted text, with its envelope. */
const SEALED_CHARS_PER_TOKEN = 5;

/** A PDF's page counts as its text and as an image. */
const PAGE_TOKENS = 3500;
const BYTES_PER_UNCOUNTED_PAGE = 20_000;
const MAX_INFLATED_BYTES = 4 << 20;
const AUDIO_TOKENS_PER_SECOND = 35;
const VIDEO_TOKENS_PER_SECOND = 300;
/** Speech at 16 kbit/s and video at 100 kbit/s: few files are thinner. */
const LEAST_AUDIO_BYTES_PER_SECOND = 2000;
const LEAST_VIDEO_BYTES_PER_SECOND = 12_500;

export function attachmentTokens(attachment: Attachment, model: ModelTraits): number {
  const { kind, node, data } = attachment;
  if (kind === "opaque") return 0;
  if (kind === "image") return imageTokens(attachment, model);
  if (kind === "sealed") return node.length / SEALED_CHARS_PER_TOKEN;
  if (!data || kind === "stored") return UNSEEN[kind];
  const bytes = data.length * 0.75;
  if (kind === "video")
    return (
      pictureTokens(model.pictures, undefined) +
      (bytes / LEAST_VIDEO_BYTES_PER_SECOND) * VIDEO_TOKENS_PER_SECOND
    );
  if (kind === "audio") return (1 + bytes / audioBytesPerSecond(data)) * AUDIO_TOKENS_PER_SECOND;
  const file = decode(data.raw);
  const text = file.toString("latin1");
  if (text.includes("%PDF-")) return pdfPages(file, text) * PAGE_TOKENS * model.tokenScale;
  return 200 + textTokens(text, 0, text.length) * model.tokenScale;
}

const decode = (quoted: string): Buffer => Buffer.from(quoted.slice(quoted.indexOf(",") + 1), "base64");

function audioBytesPerSecond(data: Json): number {
  const head = decode(data.raw.slice(0, 200));
  const stated =
    head.length >= 32 && head.toString("latin1", 8, 16) === "WAVEfmt " ? head.readUInt32LE(28) : 0;
  return Math.max(stated, LEAST_AUDIO_BYTES_PER_SECOND);
}

function pdfPages(file: Buffer, text: string): number {
  const pagesIn = (objects: string) => objects.match(/\/Type\s*\/Page\b/g)?.length ?? 0;
  let pages = pagesIn(text);
  try {
    // Since PDF 1.5 the pages may be listed inside compressed object streams.
    for (const match of text.matchAll(/\/ObjStm\b.{0,500}?stream\r?\n/gs)) {
      const stream = file.subarray(match.index + match[0].length);
      pages += pagesIn(inflateSync(stream, { maxOutputLength: MAX_INFLATED_BYTES }).toString("latin1"));
    }
  } catch {
    // Encrypted or damaged: its size has to do.
    return Math.max(pages, Math.ceil(file.length / BYTES_PER_UNCOUNTED_PAGE));
  }
  return pages || Math.ceil(file.length / BYTES_PER_UNCOUNTED_PAGE);
}
