import { readFileSync, realpathSync } from "node:fs";
import Module from "node:module";

type Loaded = { format?: string; source?: string | Uint8Array };
type Load = (url: string, context: unknown, next: (url: string, context: unknown) => Loaded) => Loaded;

type OnLoad = (files: { filter: RegExp }, load: (file: { path: string }) => object) => void;

interface BunLoader {
  version: string;
  semver: { order(version: string, other: string): number };
  plugin(plugin: { name: string; setup(build: { onLoad: OnLoad }): void }): void;
}

/** Code to run at the end of each ES module whose URL has this part. */
export type Epilogues = [part: string, code: string][];

/** Whether `registerHooks` is safe. Before 22.22.3, 24.11.1 and 25.1 it breaks the import of some CommonJS modules. */
function hasInThreadHooks(): boolean {
  const [major = 0, minor = 0, patch = 0] = process.versions.node.split(".").map(Number);
  const fixedIn = { 22: 22_003, 24: 11_001, 25: 1_000 }[major];
  return major >= 26 || (fixedIn !== undefined && minor * 1000 + patch >= fixedIn);
}

/**
 * Appends code to a few ES modules as they load. No module is wrapped, parsed or resolved anew, so other
 * loaders and live bindings work as before.
 */
export function appendToModules(epilogues: Epilogues): void {
  const { Bun } = globalThis as { Bun?: BunLoader };
  if (Bun) appendInBun(Bun, epilogues);
  else if (hasInThreadHooks()) appendInThread(epilogues);
  else appendInLoaderThread(epilogues);
}

const codeFor = (epilogues: Epilogues, url: string) => epilogues.find(([part]) => url.includes(part))?.[1];

function appendInThread(epilogues: Epilogues): void {
  const load: Load = (url, context, next) => {
    const loaded = next(url, context);
    const code = loaded.format === "module" && codeFor(epilogues, url);
    return code && loaded.source ? { ...loaded, source: Buffer.from(loaded.source) + code } : loaded;
  };
  (Module as unknown as { registerHooks(hooks: { load: Load }): void }).registerHooks({ load });
}

/** A plugin is not told a file's format, so this needs a Bun whose plugins can load CommonJS too. */
function appendInBun(Bun: BunLoader, epilogues: Epilogues): void {
  if (Bun.semver.order(Bun.version, "1.5.0") < 0) throw new Error("that takes Bun 1.5 or later");
  const parts = epilogues.map(
    ([part]) => part.replaceAll(".", "\\.") + (part.endsWith("/") ? ".*\\.m?js" : ""),
  );
  const filter = new RegExp(`(${parts.join("|")})$`);
  const load = ({ path }: { path: string }) => ({
    contents: readFileSync(path, "utf8") + codeFor(epilogues, path),
    loader: "js",
  });
  Bun.plugin({ name: "runledger", setup: (build) => build.onLoad({ filter }, load) });
}

/** The hook is given as text, since a bundled app has no file of ours for the thread to import. */
function appendInLoaderThread(epilogues: Epilogues): void {
  const loader = `const epilogues = ${JSON.stringify(epilogues)};
    export async function load(url, context, next) {
      const loaded = await next(url, context);
      const code = loaded.format === "module" && epilogues.find(([part]) => url.includes(part))?.[1];
      return code && loaded.source ? { ...loaded, source: Buffer.from(loaded.source) + code } : loaded;
    }`;
  Module.register(`data:text/javascript,${encodeURIComponent(loader)}`);
}

/**
 * The exports of an ES module, if the process has already imported it. This is the step of `require(esm)`
 * that looks in the module cache. On a miss it compiles our source, which fails, so nothing is loaded.
 */
export function importedModule(path: string): Record<string, unknown> | undefined {
  try {
    const filename = realpathSync(path);
    const probe = new Module(filename) as Module & {
      _compile(source: string, filename: string, format: string): void;
    };
    probe._compile("#", filename, "module");
    return probe.exports;
  } catch {
    return undefined;
  }
}
