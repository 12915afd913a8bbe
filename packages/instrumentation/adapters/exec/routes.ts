type Environment = Readonly<Record<string, string | undefined>>;

const ANTHROPIC = "https://api.anthropic.com";

/** The variables that clients take a provider's address from, the usual one first. */
const PROVIDERS: readonly { variables: readonly string[]; official?: string }[] = [
  { variables: ["OPENAI_BASE_URL", "OPENAI_API_BASE"], official: "https://api.openai.com/v1" },
  { variables: ["ANTHROPIC_BASE_URL", "ANTHROPIC_API_URL", "ANTHROPIC_API_BASE"], official: ANTHROPIC },
  { variables: ["GOOGLE_GEMINI_BASE_URL"], official: "https://generativelanguage.googleapis.com" },
  { variables: ["AZURE_OPENAI_ENDPOINT"] },
];

/** The only origins that the gate forwards to. It serves the nth under `/TOKEN/n`. */
export interface Routes {
  port: number;
  token: string;
  origins: string[];
}

export const LOOPBACK = "127.0.0.1";

/** Each provider variable with the address that it has now, else its alias's, else the official one. */
export function providersIn(env: Environment): Map<string, URL> {
  const providers = new Map<string, URL>();
  for (const { variables, official } of PROVIDERS) {
    const named = variables.map((name) => readAddress(name, env[name]));
    for (const [index, name] of variables.entries()) {
      const address = named[index] ?? named.find(Boolean) ?? official;
      if (address) providers.set(name, new URL(address));
    }
  }
  return providers;
}

function readAddress(name: string, value = ""): string | undefined {
  const address = value.trim();
  if (address === "") return undefined;
  if (/^https?:\/\//i.test(address) && URL.canParse(address)) return address;
  // The value is not repeated: it may hold a password.
  throw new Error(`${name} must be a URL that starts with http:// or https://. Correct it or unset it`);
}

/** A provider's address at the gate. Its path is kept, since clients look at how that ends. */
export function addressAtGate(provider: URL, { port, token, origins }: Routes): string {
  const { origin, pathname, search, username, password } = provider;
  const login = username || password ? `${username}:${password}@` : "";
  const path = pathname === "/" ? "" : pathname;
  return `http://${login}${LOOPBACK}:${port}/${token}/${origins.indexOf(origin)}${path}${search}`;
}

/** Where a request to the gate is meant for; undefined if it names no route. */
export function upstreamOf(url: string, { port, token, origins }: Routes): string | undefined {
  if (!URL.canParse(url)) return undefined;
  const { host, pathname, search } = new URL(url);
  // A doubled or a last slash, which many servers forgive, must not hide a model call.
  const [given, index, ...segments] = pathname.split("/").filter(Boolean);
  const origin = origins[Number(index)];
  if (host !== `${LOOPBACK}:${port}` || given !== token || !origin) return undefined;
  // The AI SDK adds the version only when it sees the official address.
  if (origin === ANTHROPIC && segments[0] === "messages") segments.unshift("v1");
  return `${origin}/${segments.join("/")}${search}`;
}
