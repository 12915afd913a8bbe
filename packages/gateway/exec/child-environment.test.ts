import fc from "fast-check";
import { expect, test } from "vitest";
import { providersIn, upstreamOf } from "../../instrumentation/internal.ts";
import { childEnvironment } from "./child-environment.ts";

function underExec(env) {
  const providers = providersIn(env);
  const link = { port: 4000, token: "secret", origins: [...providers.values()].map(({ origin }) => origin) };
  const child = childEnvironment(env, providers, link);
  return { child, link, reach: (name, path) => upstreamOf(child[name] + path, link) };
}

test("with no address set, each variable leads to the official provider", () => {
  const { child, reach } = underExec({ OPENAI_BASE_URL: " " });
  expect(reach("OPENAI_BASE_URL", "/responses")).toBe("https://api.openai.com/v1/responses");
  expect(reach("OPENAI_API_BASE", "/models")).toBe("https://api.openai.com/v1/models");
  expect(reach("ANTHROPIC_BASE_URL", "/v1/messages?beta=true")).toBe(
    "https://api.anthropic.com/v1/messages?beta=true",
  );
  expect(reach("ANTHROPIC_BASE_URL", "/messages")).toBe("https://api.anthropic.com/v1/messages");
  expect(reach("GOOGLE_GEMINI_BASE_URL", "/v1beta/models")).toBe(
    "https://generativelanguage.googleapis.com/v1beta/models",
  );
  expect(child.AZURE_OPENAI_ENDPOINT).toBeUndefined();
});

test("a variable keeps its own address, and one that is unset takes its alias's", () => {
  const { reach } = underExec({
    OPENAI_API_BASE: "https://gateway.test/openai/v1",
    ANTHROPIC_BASE_URL: "http://a.test:8080",
    ANTHROPIC_API_URL: "http://b.test",
  });
  expect(reach("OPENAI_BASE_URL", "/responses")).toBe("https://gateway.test/openai/v1/responses");
  expect(reach("ANTHROPIC_API_URL", "/v1/messages")).toBe("http://b.test/v1/messages");
  expect(reach("ANTHROPIC_API_BASE", "/v1/messages")).toBe("http://a.test:8080/v1/messages");
});

test("Node's options and the hosts that skip a proxy are added to, not replaced", () => {
  const { child } = underExec({
    NODE_OPTIONS: "--no-warnings",
    https_proxy: "http://proxy.test",
    NO_PROXY: ".corp",
  });
  expect(child.NODE_OPTIONS).toMatch(/^--import=file:\S+ --no-warnings$/);
  expect([child.NO_PROXY, child.no_proxy]).toEqual([".corp,127.0.0.1", ".corp,127.0.0.1"]);
});

test("no path leads anywhere but to a known provider", () => {
  const { link } = underExec({});
  const piece = fc.oneof(
    fc.constantFrom("/", "//", "..", "@", "\\", "?", "#", "%2e%2e", "0", "secret", "other.test"),
    fc.string(),
  );
  fc.assert(
    fc.property(fc.array(piece), (pieces) => {
      const upstream = upstreamOf(`http://127.0.0.1:4000/secret/0/${pieces.join("")}`, link);
      return upstream === undefined || link.origins.includes(new URL(upstream).origin);
    }),
    { seed: 1, numRuns: 500 },
  );
  expect(upstreamOf("http://127.0.0.1:4000/guess/0/v1/models", link)).toBeUndefined();
});
