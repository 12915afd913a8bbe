// Every agent loads core and the instrumentation at start-up, and Node takes about a millisecond for each
// module. So their entry points are written again as a few bundles, which share one copy of all state.
import { readdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { basename, dirname, join, relative, resolve, sep } from "node:path";
import { build, NOTICE } from "../bundle.mjs";

/** Stand-ins in the bundles' text: esbuild cannot leave a `require` alone or name a file in dist/ for us. */
const REQUIRE = "__keptRequire";
const DIST = "__dist/";

/** What we use of OpenTelemetry is bundled, so that no version is forced on the host. Only the API is shared. */
const INLINED = /^@opentelemetry\/(?!api$)/;

/** Bundles the entry points of a package. Files that match `apart` are imported from their place in dist/. */
async function bundle(name, entries, apart) {
  const leaveApart = ({ path, resolveDir }) => {
    const file = relative(".", resolve(resolveDir, path)).replaceAll(sep, "/");
    if (!apart.test(file)) return undefined;
    return { path: file.replace(/^(packages|dist)\//, DIST).replace(/\.ts$/, ".js"), external: true };
  };
  const setup = ({ onResolve }) => {
    onResolve({ filter: /^\./ }, leaveApart);
    onResolve({ filter: /^[^.]/ }, ({ path, kind }) => {
      if (kind === "entry-point" || INLINED.test(path)) return undefined;
      // Other runtimes know Node's modules only by their full names.
      if (isBuiltin(path))
        return { path: path.replace(/^(node:)?/, "node:"), external: true, sideEffects: false };
      return { path, external: true };
    });
  };
  const outdir = `dist/${name}`;
  const { outputFiles } = await build({
    entryPoints: entries.map((entry) => `packages/${name}/${entry}`),
    outdir,
    chunkNames: "shared-[hash]",
    write: false,
    bundle: true,
    splitting: true,
    format: "esm",
    platform: "node",
    target: "node20",
    mainFields: ["esnext", "module", "main"],
    conditions: ["esnext", "module"],
    banner: { js: NOTICE },
    legalComments: "none",
    define: { require: REQUIRE },
    plugins: [{ name: "apart", setup }],
  });

  // Shared files first, and each whole or not at all, for a process that starts during a build.
  for (const { path, text } of outputFiles.toReversed()) {
    const toDist = `${relative(dirname(path), "dist").replaceAll(sep, "/")}/`;
    writeFileSync(`${path}.new`, text.replaceAll(DIST, toDist).replaceAll(REQUIRE, "require"));
    renameSync(`${path}.new`, path);
  }
  const written = outputFiles.map(({ path }) => basename(path));
  for (const file of readdirSync(outdir)) {
    if (file.startsWith("shared-") && !written.includes(file)) rmSync(join(outdir, file));
  }
}

await bundle("core", ["index.ts"], /^packages\/core\/(policy|prices)\/index\.ts$/);
await bundle(
  "instrumentation",
  ["index.ts", "preload.ts", "internal.ts", "telemetry/index.ts"],
  /^(packages\/core|dist)\//,
);
