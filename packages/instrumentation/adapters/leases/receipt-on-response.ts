import type { ServerResponse } from "node:http";
import type { Http2ServerResponse } from "node:http2";
import { RECEIPT_KEY } from "../../../core/index.ts";

/**
 * Puts a worker's receipt on its response: in a header when the body is complete as the headers go out,
 * else in a trailer.
 *
 * @param settle Ends the work and gives its receipt, if it has one.
 */
export function sendReceiptWith(
  given: ServerResponse | Http2ServerResponse,
  settle: () => string | undefined,
): void {
  const response = given as ServerResponse;
  const writeHead = response.writeHead.bind(response) as (...args: unknown[]) => ServerResponse;
  const end = response.end.bind(response) as (...args: unknown[]) => ServerResponse;
  const inHeader = () => {
    const receipt = settle();
    if (receipt) response.setHeader(RECEIPT_KEY, receipt);
  };

  response.writeHead = (status: number, ...rest: unknown[]) => {
    const headers = rest.find((argument) => typeof argument === "object") ?? {};
    const names = Array.isArray(headers) ? headers.flat() : Object.keys(headers);
    const sized =
      response.hasHeader("content-length") ||
      // Hono's adapter gives the length in this way.
      typeof Reflect.get(response, "_contentLength") === "number" ||
      names.some((name) => /^content-length$/i.test(name));
    // None of these is chunked, so none can have a trailer.
    const whole = sized || status === 204 || status === 304 || response.req.method === "HEAD";
    if (whole && !response.headersSent) inHeader();
    return writeHead(status, ...rest);
  };
  response.end = (...args: unknown[]) => {
    if (!response.headersSent) inHeader();
    else if (!response.hasHeader(RECEIPT_KEY) && !response.writableEnded) {
      const receipt = settle();
      if (receipt) response.addTrailers({ [RECEIPT_KEY]: receipt });
    }
    return end(...args);
  };
}
