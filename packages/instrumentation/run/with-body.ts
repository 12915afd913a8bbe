/**
 * The same response with another body. The constructor alone would lose where it came from.
 *
 * @param Class The class to make it of, where that is not the global one, which some servers replace.
 */
export function withBody(response: Response, body: ReadableStream, Class = Response): Response {
  return cameFrom(response, new Class(body, response));
}

function cameFrom(original: Response, copy: Response): Response {
  const { url, redirected, type } = original;
  const { clone } = copy;
  return Object.defineProperties(copy, {
    clone: { value: () => cameFrom(copy, clone.call(copy)), configurable: true, writable: true },
    url: { value: url, configurable: true },
    redirected: { value: redirected, configurable: true },
    type: { value: type, configurable: true },
  });
}
