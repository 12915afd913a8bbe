import { existsSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { appendToCommonJs } from "./commonjs.ts";
import type { Epilogues } from "./es-modules.ts";
import type { FunctionHook } from "./hook.ts";
import type { InstalledPackages } from "./installed.ts";

/** The global through which a module swaps a function for its replacement. */
const REPLACE = "runledger.replace";

/** Applies the hook to each CommonJS copy that loads from now on, and gives the code that does so in an ES module. */
export function replaceFunctions(
  { package: name, files, majors, functions }: FunctionHook,
  installed: InstalledPackages,
): Epilogues {
  /** Whether the copy that has this module is one for the hook. */
  const suits = (path: string, file: string): boolean => {
    const version = installed.versionIn(path.slice(0, -file.length));
    const major = Number.parseInt(version ?? "", 10);
    if (major < majors.first) installed.warnUnhooked(name, version);
    return major >= majors.first && major <= majors.last;
  };
  const replace = (key: string, original: never, url?: string) =>
    url === undefined || suits(fileURLToPath(url), files.esm) ? functions[key]?.(original) : original;
  Object.defineProperty(globalThis, Symbol.for(REPLACE), { value: replace, configurable: true });
  const code = (url: string) =>
    Object.keys(functions)
      .map(
        (key) =>
          `\n;try { ${key} = globalThis[Symbol.for("${REPLACE}")]("${key}", ${key}, ${url}); } catch {}`,
      )
      .join("");

  const ending = join("/node_modules", name, files.cjs);
  appendToCommonJs((path) => (path.endsWith(ending) && suits(path, files.cjs) ? code("undefined") : ""));
  const isInstalled =
    process.versions.pnp || installed.copiesOf(name).some((folder) => existsSync(join(folder, files.esm)));
  return isInstalled ? [[`/node_modules/${name}/${files.esm}`, code("import.meta.url")]] : [];
}
