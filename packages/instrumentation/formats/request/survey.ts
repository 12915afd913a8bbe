import type { Exposure } from "../../../core/index.ts";
import type { Json } from "../json/scan.ts";
import type { Attachment } from "./attachment-tokens.ts";

/** What a request holds besides text. The formats spell these things so alike that one pass serves all. */
export interface Survey {
  /** In the order of the text. */
  attachments: Attachment[];
  cacheWrite: Exposure["cacheWrite"];
}

type Finder = (node: Json, survey: Survey) => void;
type Kind = Attachment["kind"];

const isDataUrl = (node: Json) => node.source.startsWith('"data:', node.start);
const isLink = (node: Json) => /^"[a-z][a-z\d]*:\\?\//.test(node.raw.slice(0, 12));
const kindOf = (type = ""): Kind => (/^(image|audio|video)/.exec(type)?.[0] as Kind) ?? "document";

function attach(survey: Survey, kind: Kind, node: Json, data?: Json): void {
  const inline = data?.isString && !isLink(data) ? data : undefined;
  const stated = inline && isDataUrl(inline) && kind === "document" ? kindOf(inline.raw.slice(6, 12)) : kind;
  survey.attachments.push({ kind: stated, node, data: inline });
}

const media =
  (kind: Kind): Finder =>
  (node, survey) =>
    attach(survey, kind, node, node.isString ? node : (node.get("url") ?? node.get("data")));

const unseen =
  (kind: Kind): Finder =>
  (node, survey) =>
    attach(survey, node.parent?.text("type")?.includes("image") ? "image" : kind, node);

const sealed: Finder = (node, survey) => attach(survey, "sealed", node);

const opaque: Finder = (node, survey) => attach(survey, "opaque", node);

/** Claude's token stands for the unfinished block of a reply, and its length says nothing of that block's. */
const resumption: Finder = (node, survey) => node.get("token") && attach(survey, "stored", node);

/** Gemini's files, and OpenAI's under `file_data`. */
const typedFile: Finder = (node, survey) => {
  const kind = kindOf(node.text("mimeType") ?? node.text("mime_type"));
  attach(survey, kind, node, node.isString ? node : node.get("data"));
};

/** Anthropic's blocks name their kind in `type`, Bedrock's in their key. */
const source: Finder = (node, survey) => {
  const isText = node.get("text") || node.get("content") || node.text("type") === "text";
  if (!node.isObject || isText) return;
  const kind = kindOf(node.parent?.text("type") ?? node.parent?.key);
  attach(survey, kind, node, node.get("data") ?? node.get("bytes"));
};

const isBase64 = (node: Json) => /^"[\w+/=-]+"?$/.test(node.raw.slice(0, 100));

/** A file of the AI SDK or of Gemini's Interactions, redacted thinking, or the text of one of Cohere's documents. */
const data: Finder = (node, survey) => {
  const mediaType = node.parent?.text("mediaType") ?? node.parent?.text("mime_type");
  if (!mediaType) return isBase64(node) && sealed(node, survey);
  if (!node.get("text")) attach(survey, kindOf(mediaType), node, node.isString ? node : node.get("data"));
};

const uri: Finder = (node, survey) => {
  const type = node.parent?.text("type");
  if (type === "document" || kindOf(type) !== "document") attach(survey, kindOf(type), node);
};

/** An item of OpenAI's Responses that the provider looks up. */
const id: Finder = (node, survey) => {
  const item = node.parent;
  if (item?.parent?.key !== "input" || item.get("encrypted_content")) return;
  const type = item.text("type") ?? (item.get("role") ? "message" : "item_reference");
  if (type === "image_generation_call") attach(survey, "image", item.get("result") ?? node);
  else if (/^(reasoning|item_reference|(web|file)_search_call)$/.test(type)) attach(survey, "stored", node);
};

const cacheMarker: Finder = (node, survey) => {
  const ttl = node.text("ttl");
  if (node.isObject) survey.cacheWrite = ttl === "1h" || ttl === "12h" ? ttl : (survey.cacheWrite ?? "5m");
};

/** The caller's own JSON, in which a name means nothing to the provider. */
const freeForm: Finder = () => {};

const named = (finder: Finder, keys: string) => keys.split(" ").map((key) => [key, finder] as const);

/** Nothing inside a member that has a finder is looked at again. */
const FINDERS = new Map<string, Finder>([
  ...named(media("image"), "image_url"),
  ...named(media("audio"), "input_audio audio_url"),
  ...named(media("video"), "video_url"),
  ...named(media("document"), "document_url file_url"),
  ...named(unseen("document"), "file_id"),
  ...named(typedFile, "inlineData inline_data fileData file_data"),
  ...named(source, "source"),
  ...named(data, "data"),
  ...named(uri, "uri"),
  ...named(id, "id"),
  ...named(opaque, "continuationToken continuation_token fallback_credit_token authorization_token"),
  ...named(resumption, "resumption"),
  ...named(sealed, "signature thoughtSignature thought_signature encrypted_content redactedContent"),
  ...named(cacheMarker, "cache_control cacheControl cachePoint prompt_cache_breakpoint prompt_cache_options"),
  ...named(freeForm, "args arguments response json metadata parameters input_schema inputSchema schema"),
  ...named(freeForm, "functionDeclarations function_declarations generationConfig generation_config format"),
  ["images", (node, survey) => node.children.map((image) => attach(survey, "image", image))],
]);

/** A call's arguments, and a result in the AI SDK. Lists under these names may hold files. */
const isFreeForm = (node: Json) =>
  node.key === "input" ? node.isObject : node.key === "value" && node.parent?.text("type") !== "content";

export function surveyOf(body: Json): Survey {
  const survey: Survey = { attachments: [], cacheWrite: undefined };
  body.walk((node) => {
    const finder = isFreeForm(node) ? freeForm : FINDERS.get(node.key);
    if (finder && node.length > "null".length) finder(node, survey);
    return finder ? "skip" : "enter";
  });
  return survey;
}

/** The media whose rates may apply to the input. */
export function mediaOf(attachments: Survey["attachments"]): Exposure["inputMedia"] {
  const media = new Set<"audio" | "image" | "video">();
  for (const { kind } of attachments) {
    if (kind === "video") media.add("audio");
    if (kind !== "sealed" && kind !== "stored" && kind !== "opaque")
      media.add(kind === "document" ? "image" : kind);
  }
  return media.size > 0 ? [...media] : undefined;
}
