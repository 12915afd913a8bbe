import * as z from "zod/mini";
import { about, named, oneOrMore, optionalFields, scalar, text, textLike } from "./parts.ts";

const headerName = textLike(/^[\w!#$%&'*+.^`|~-]+$/, "a header name, such as x-tenant-id");

export const requestValue = optionalFields(() => ({
  header: about("The request header that holds it.", headerName),
  param: about(
    "The route parameter that holds it.",
    scalar(z.string(), (name) => name.trim().replace(/^:/, "")),
  ),
}));

export const rule = optionalFields(() => ({
  route: about(
    "A request path, with :name for a parameter and * for anything.",
    oneOrMore(
      textLike(/^[/*][^\s?#]*$/, "a path that starts with /, such as /research/:id, with no method or query"),
    ),
  ),
  method: about(
    "An HTTP method.",
    oneOrMore(textLike(/^[a-z-]+$/i, "one HTTP method, such as POST, or a [list]")),
  ),
  header: about("Request headers and their values.", named(oneOrMore(text))),
  agent: about("An agent's name.", oneOrMore(text)),
  model: about("The model of the run's first call.", oneOrMore(text)),
  service: about("An OpenTelemetry service name.", oneOrMore(text)),
}));

export type MatchRule = z.output<typeof rule>;
