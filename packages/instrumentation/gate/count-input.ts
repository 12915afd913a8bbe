import type { Clock } from "../run/clock.ts";
import { Recent } from "../run/recent.ts";
import type { Body } from "./body.ts";
import type { HttpReply, ReadCall, Send } from "./call.ts";

/** A count that takes longer is not worth the wait, and the estimate stands. */
const LONGEST_WAIT_MS = 2000;

/** A host that could not count is not asked again for this long. */
const UNABLE_MS = 3_600_000;

/** A bad request, a bad key or a busy host says nothing of whether the next request can be counted. */
const PASSING_ERRORS = [400, 401, 422, 429, 503, 529];

/** Hosts come from traffic, so the oldest are forgotten past this many. */
const MAX_REMEMBERED = 1000;

/** A count is one small number. A longer reply is something else. */
const MAX_REPLY_BYTES = 65_536;

/** Has providers count a request's input, which is free, and remembers the hosts that cannot. */
export class InputCounter {
  readonly #clock: Clock;
  readonly #unableUntil = new Recent<string, number>(MAX_REMEMBERED);

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** Undefined if there is no count to be had. It never rejects. */
  async count(call: ReadCall, send: Send<HttpReply>): Promise<number | undefined> {
    // One host may count for some of its APIs and models, and not for others.
    const api = `${URL.parse(call.url)?.host} ${call.request.provider} ${call.request.model}`;
    if (call.mocked || this.#clock.now() < (this.#unableUntil.get(api) ?? 0)) return undefined;
    const late = new AbortController();
    const cancel = this.#clock.at(this.#clock.now() + LONGEST_WAIT_MS, () => late.abort());
    const signal = call.signal ? AbortSignal.any([call.signal, late.signal]) : late.signal;
    try {
      const counting = call.request.countRequest();
      if (!counting) return undefined;
      const reply = await send({ url: counting.url, body: counting.body }, signal);
      const text = await textOf(reply.openBody());
      const tokens = reply.status === 200 ? counting.read(text) : undefined;
      if (tokens !== undefined || PASSING_ERRORS.includes(reply.status)) return tokens;
    } catch {
      if (call.signal?.aborted) return undefined;
    } finally {
      cancel();
    }
    this.#unableUntil.set(api, this.#clock.now() + UNABLE_MS);
    return undefined;
  }
}

async function textOf(body: Body | undefined): Promise<string> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for (let chunk = await body?.read(); chunk; chunk = await body?.read()) {
    chunks.push(chunk);
    bytes += chunk.length;
    if (bytes > MAX_REPLY_BYTES) {
      body?.cancel();
      break;
    }
  }
  return Buffer.concat(chunks).toString();
}
