import { crc32 } from "node:zlib";
import type { WireCall } from "../contract/wire-format.ts";
import { scanObject } from "../json/scan.ts";

/** The members of a body that is JSON or a multipart form. */
export interface Fields {
  /** A member that is a string, number or boolean, as text. */
  get(name: string): string | undefined;
  /** How many files it carries or names. */
  files: number;
  /** Equal for a retry. */
  digest: number;
}

const PART =
  /^content-disposition: *form-data; *name="([^"\r\n]*)"(; *filename)?[^\r\n]*\r\n(?:[^\r\n]+\r\n){0,3}\r\n/gim;
const FILE_MEMBERS = ["file_id", "image_url"];

/** A form's files do not survive being read as text, but its other fields do, and those are all that is needed. */
function formFields(body: string): Fields {
  const boundary = `\r\n${body.slice(0, body.indexOf("\r\n"))}`;
  const values = new Map<string, string>();
  let files = 0;
  for (const part of body.split(boundary)) {
    const [head] = part.slice(0, 2048).matchAll(PART);
    if (head?.[2]) files++;
    else if (head) values.set(head[1] as string, part.slice(head.index + head[0].length));
  }
  // The boundary is made anew for each attempt.
  return { get: (name) => values.get(name), files, digest: crc32(body.replaceAll(boundary.trim(), "")) };
}

export function fieldsOf({ body }: WireCall): Fields | undefined {
  if (body.startsWith("--")) return formFields(body);
  const json = scanObject(body);
  if (!json) return undefined;
  return {
    get: (name) => json.text(name) ?? json.get(name)?.raw,
    files: json.all.filter(({ key }) => FILE_MEMBERS.includes(key)).length,
    digest: crc32(body),
  };
}
