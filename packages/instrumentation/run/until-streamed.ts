import { finished, Readable } from "node:stream";
import { withBody } from "./with-body.ts";

type Ended = (failure?: { error: unknown }) => void;

/**
 * Watches a value that goes on working after it is returned: a `Response`, a stream, an async generator
 * or an AI SDK stream result. Gives the value to hand on, which calls `ended` when it has been read,
 * has failed or is cancelled; undefined if the value is none of these.
 *
 * @param enter Runs a read in the scope that made the value, since a lazy stream does its work there.
 */
export function untilStreamed<T>(value: T, enter: <R>(read: () => R) => R, ended: Ended): T | undefined {
  if (value instanceof Response) {
    return value.body && !value.body.locked
      ? (withBody(value, watchStream(value.body, enter, ended)) as T)
      : undefined;
  }
  if (value instanceof ReadableStream)
    return value.locked ? undefined : (watchStream(value, enter, ended) as T);
  if (value instanceof Readable) {
    const read = value._read.bind(value);
    value._read = (size) => enter(() => read(size));
    finished(value, { writable: false }, (error) => ended(error ? { error } : undefined));
    return value;
  }
  if (typeof value !== "object" || value === null) return undefined;
  // An SDK's stream can be read in many ways, but is one model call, and its run waits for that.
  if ("controller" in value && value.controller instanceof AbortController) {
    if (!("done" in value && typeof value.done === "function")) ended();
    else
      Promise.resolve(value.done()).then(
        () => ended(),
        (error) => ended({ error }),
      );
    return value;
  }
  if (Symbol.asyncIterator in value && Object.isExtensible(value)) {
    watchIterable(value as AsyncIterable<unknown>, enter, ended);
    return value;
  }
  if ("consumeStream" in value && "finishReason" in value) {
    Promise.resolve(value.finishReason).then(
      () => ended(),
      (error) => ended({ error }),
    );
    return value;
  }
  return undefined;
}

function watchStream(stream: ReadableStream, enter: <R>(read: () => R) => R, ended: Ended): ReadableStream {
  const reader = stream.getReader();
  return new ReadableStream({
    async pull(controller) {
      try {
        const { done, value } = await enter(() => reader.read());
        if (!done) return controller.enqueue(value);
        ended();
        controller.close();
      } catch (error) {
        ended({ error });
        throw error;
      }
    },
    cancel: (reason) => enter(() => reader.cancel(reason)).finally(ended),
  });
}

/** In place, so that an SDK's stream keeps its class and its other methods. */
function watchIterable(iterable: AsyncIterable<unknown>, enter: <R>(read: () => R) => R, ended: Ended): void {
  const iterate = iterable[Symbol.asyncIterator].bind(iterable);
  const watch = (iterator: AsyncIterator<unknown>) => {
    for (const method of ["next", "return", "throw"] as const) {
      const advance = iterator[method]?.bind(iterator);
      if (!advance) continue;
      iterator[method] = async (input?: unknown) => {
        try {
          const result = await enter(() => advance(input));
          if (result.done) ended();
          return result;
        } catch (error) {
          ended({ error });
          throw error;
        }
      };
    }
    return iterator;
  };
  if ("next" in iterable) watch(iterable as unknown as AsyncIterator<unknown>);
  else iterable[Symbol.asyncIterator] = () => watch(enter(iterate));
}
