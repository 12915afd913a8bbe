// What `runledger exec` puts in NODE_OPTIONS. It must load on any Node that the command may start.
import { realpathSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

/** The application's own copy, if it has one, since the first copy to load does the work for all. */
function ownCopy(): { register: string; version: string } | undefined {
  try {
    const main = process.argv[1] ? realpathSync(process.argv[1]) : join(process.cwd(), "main");
    const load = createRequire(main);
    return { register: load.resolve("runledger/register"), version: load("runledger/package.json").version };
  } catch {
    return undefined;
  }
}

function registerModule(): string {
  const own = ownCopy();
  if (!own) return new URL("../../instrumentation/preload.js", import.meta.url).href;
  const { version } = createRequire(import.meta.url)("../../../package.json");
  if (own.version === version) return pathToFileURL(own.register).href;
  process.stderr.write(
    `runledger: this program has Runledger ${own.version}, which cannot talk to runledger exec ${version}. ` +
      "Start it with its own, as in: npx runledger exec\n",
  );
  process.exit(2);
}

// An older Node is held by the base URLs alone, like a program in any other language.
const [major = 0, minor = 0] = process.versions.node.split(".").map(Number);
if (major > 20 || (major === 20 && minor >= 19)) await import(registerModule());
