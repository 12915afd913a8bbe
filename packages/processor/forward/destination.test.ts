import { expect, test } from "vitest";
import { resolveDestinations } from "./destination.ts";

const namesOf = (...all) => resolveDestinations(all).map(({ name }) => name);

test.each([
  ["http://tempo:4318", "http://tempo:4318/v1/traces"],
  ["HTTPS://me:secret@gateway/otlp/?key=secret", "https://gateway/otlp/v1/traces"],
  ["http://tempo:4318/v1/traces", "http://tempo:4318/v1/traces"],
  ["https://ingest/v2/trace/otlp", "https://ingest/v2/trace/otlp"],
  ["http://tempo:4317", "grpc://tempo:4317"],
  ["grpcs://[::1]:9000", "grpcs://[::1]:9000"],
])("%s is %s", (url, name) => expect(namesOf({ url })).toEqual([name]));

test("one destination given twice counts once, and two tenants of one backend count twice", () => {
  const url = "grpc://tempo:4317";
  expect(namesOf({ url }, { url }, { url, headers: { tenant: "b" } })).toEqual([url, `${url}#2`]);
});

test.each([
  [{ url: "me:secret@tempo:4318" }, "Cannot forward to tempo:4318: expected a URL"],
  [{ url: "https://me:sec/ret@tempo/otlp" }, "Cannot forward to https://tempo/otlp: expected a URL"],
  [{ url: "htp://tempo/otlp?user=me@corp&key=secret" }, "Cannot forward to htp://tempo/otlp: expected a URL"],
  [{ url: "http://tempo", tls: { ca: "ca.pem" } }, "needs https://"],
  [{ url: "https://tempo", tls: { ca: "missing.pem" } }, "missing.pem"],
  [{ url: "http://tempo", headers: { key: "$".concat("{NOT_SET}") } }, "NOT_SET is not set"],
  [{ url: "http://tempo", headers: { key: "a\r\nb: c" } }, "Invalid character in header"],
])("%j is refused", (settings, message) => expect(() => namesOf(settings)).toThrow(message));
