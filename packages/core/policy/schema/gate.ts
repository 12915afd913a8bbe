import * as z from "zod/mini";
import { BadValue, readUrl } from "../quantities.ts";
import { about, named, optionalFields, scalar } from "./parts.ts";

const upstream = scalar(z.string(), (value) => {
  const { origin, pathname, search, username, password } = new URL(readUrl(value, ["http", "https"]));
  if (search || username || password)
    throw new BadValue("expected an address with no query or password. Callers send their own keys");
  return origin + pathname.replace(/\/+$/, "");
});

export const gateSchema = optionalFields(() => ({
  upstreams: about(
    "Providers' addresses, by the name that begins a request's path. OpenAI, Anthropic and Gemini are there by default.",
    named(upstream, (name) => name.trim().toLowerCase()),
  ),
}));

export const USUAL_UPSTREAMS = [
  ["openai", "https://api.openai.com"],
  ["anthropic", "https://api.anthropic.com"],
  ["gemini", "https://generativelanguage.googleapis.com"],
] as const;
