import { withBody } from "../runs/until-streamed.ts";

const BODY = Symbol("runledger.body");

type Refilled = Response & {
  [BODY]: { bytes: Uint8Array; value: unknown; taken: boolean; rebuilt: Response | undefined };
};

/** The response with a stream of its own, made when something first needs one. */
function rebuilt(response: Refilled): Response {
  const body = response[BODY];
  if (!body.rebuilt) {
    body.rebuilt = withBody(response, body.bytes);
    if (body.taken) void body.rebuilt.arrayBuffer();
  }
  return body.rebuilt;
}

/** Whether the bytes can be handed over directly. They then count as read. */
function take({ [BODY]: body }: Refilled): boolean {
  if (body.taken || body.rebuilt) return false;
  body.taken = true;
  return true;
}

async function json(this: Refilled): Promise<unknown> {
  const { value } = this[BODY];
  return value !== undefined && take(this) ? value : rebuilt(this).json();
}

const decoder = new TextDecoder();

async function text(this: Refilled): Promise<string> {
  return take(this) ? decoder.decode(this[BODY].bytes) : rebuilt(this).text();
}

const MEMBERS: PropertyDescriptorMap = {
  json: { value: json, configurable: true, writable: true },
  text: { value: text, configurable: true, writable: true },
};
for (const name of ["body", "bodyUsed", "arrayBuffer", "blob", "bytes", "clone", "formData"]) {
  MEMBERS[name] = {
    configurable: true,
    get(this: Refilled) {
      const target = rebuilt(this);
      const member = Reflect.get(target, name);
      return typeof member === "function" ? member.bind(target) : member;
    },
  };
}

const prototypes = new WeakMap<object, object>();

/**
 * Makes a response that has been read readable again, with these bytes and their `value` as JSON, if that is
 * known. A caller that only wants `json()` or `text()` is spared a second stream, which costs half as much as the gate.
 */
export function refilled(response: Response, bytes: Uint8Array, value: unknown): Response {
  const base = Object.getPrototypeOf(response);
  if (!prototypes.has(base)) prototypes.set(base, Object.create(base, MEMBERS));
  (response as Refilled)[BODY] = { bytes, value, taken: false, rebuilt: undefined };
  return Object.setPrototypeOf(response, prototypes.get(base) as object);
}
