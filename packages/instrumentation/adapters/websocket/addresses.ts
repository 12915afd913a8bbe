import { type HttpRequest, isUnpricedWork } from "../../formats/index.ts";

/** Sessions of speech. Their clients often send no header that names an SDK, so it takes the address to tell. */
const SPEECH = /\/(v1|openai)\/realtime\?(.*&)?(model|deployment|intent|call_id)=|\.BidiGenerate\w+/;

export const servesResponses = (url: string): boolean =>
  /\/responses\/?$/.test(URL.parse(url)?.pathname ?? "");

/** Whether a socket that is opened by this request is one that a provider bills, and that has no price. */
export const isUnpricedSession = (request: HttpRequest): boolean =>
  SPEECH.test(request.url) || isUnpricedWork(request);

export const CANNOT_HOLD =
  "is on a WebSocket that cannot be gated, so it is counted as unpriced and no ceiling holds it. Set its client to use HTTP.";
