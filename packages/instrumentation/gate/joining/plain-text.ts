import type { Transcript } from "../../formats/index.ts";

/** Text as it is compared: quoting may indent it, put `>` before its lines, or escape it as JSON. */
export const plain = (text: string): string =>
  text
    .toLowerCase()
    .replace(/\\+([nrt])?/g, (_, space) => (space ? " " : ""))
    .replace(/[\s>]{2,}|[^\S ]|>/g, " ")
    .trim();

/** A reply as it is compared whole. Apps trim it, split it into blocks, or write its JSON with other spaces and quotes. */
export const squeezed = (text: string): string => text.replace(/[\s\p{P}`]+/gu, "");

/** A request's text, as `plain` makes it. Each part is made once, and only if it is needed. */
export class RequestText {
  readonly #transcript: Transcript;
  #dialogue: string | undefined;
  #all: string | undefined;

  constructor(transcript: Transcript) {
    this.#transcript = transcript;
  }

  /** Where a quote counts: the turns, without any system prompt. */
  get dialogue(): string {
    this.#dialogue ??= plain(this.#transcript.dialogue().join(" "));
    return this.#dialogue;
  }

  /** All that the model could copy from. */
  get all(): string {
    this.#all ??= `${plain(this.#transcript.instructions().join(" "))} ${this.dialogue}`;
    return this.#all;
  }
}
