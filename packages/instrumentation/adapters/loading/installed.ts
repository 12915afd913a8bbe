import { existsSync, readFileSync, realpathSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Warnings } from "../../run/warnings.ts";

/** The `node_modules` in reach of the entry script and the working directory, nearest first. */
function moduleFolders(): string[] {
  // Not imported, since webpack would rewrite its calls.
  const { createRequire } = process.getBuiltinModule("node:module");
  const script = resolve(process.argv[1] ?? "main");
  const starts = [existsSync(script) ? realpathSync(script) : script, resolve("main")];
  const searched = new Set(starts.flatMap((start) => createRequire(start).resolve.paths("any") ?? []));
  // pnpm keeps the packages that are not direct dependencies in a folder of its own.
  return [...searched].flatMap((folder) => [folder, join(folder, ".pnpm/node_modules")]).filter(existsSync);
}

/** What to do about a package that cannot be hooked, where it is not a framework. */
const ADVICE: Record<string, string> = {
  "@aws-sdk/client-bedrock-runtime": "Pass each of its clients to gateBedrock().",
  "p-queue": "Queue each job that calls a model as bind(job).",
};

/** The packages that the application can load. */
export class InstalledPackages {
  readonly #folders = moduleFolders();
  readonly #warnings: Warnings;

  constructor(warnings: Warnings) {
    this.#warnings = warnings;
  }

  /** The folders of a package's copies, nearest first. */
  copiesOf(name: string): string[] {
    return this.#folders.map((folder) => join(folder, name)).filter(existsSync);
  }

  versionIn(folder: string): string | undefined {
    return this.#manifestIn(folder)?.version;
  }

  isEsm(folder: string): boolean {
    return this.#manifestIn(folder)?.type === "module";
  }

  warnUnhooked(name: string, version = "in this version"): void {
    const left = ADVICE[name] ?? "Its model calls are still gated, and its tool calls are counted from them.";
    this.#warnings.once(`unhooked ${name}`, `cannot hook ${name} ${version}. ${left}`);
  }

  #manifestIn(folder: string): { version?: string; type?: string } | undefined {
    return this.#warnings.guarded("reading a version", () =>
      JSON.parse(readFileSync(join(folder, "package.json"), "utf8")),
    );
  }
}
