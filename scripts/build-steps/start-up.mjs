// Every agent loads core and the instrumentation at start-up, and Node takes about a millisecond for each
// module. So their entry points are written again as a few bundles, which share one copy of all state.
import { readdirSync, readFileSync, rmSync } from "node:fs";
import { isBuiltin } from "node:module";
import { basename, join, relative, resolve, sep } from "node:path";
import { build, NOTICE, replaceFile } from "../bundle.mjs";

/** Stand-ins in the bundles' text: esbuild cannot leave a `require` alone or name a file in dist/ for us. */
const REQUIRE = "__keptRequire";
const DIST = "__dist/";

/** Only the API is shared with the host. All else is bundled, so no version or module system is forced on it. */
const packages = {
  name: "packages",
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^[^.]/ }, ({ path }) => {
      // Other runtimes know Node's modules only by their full names.
      if (isBuiltin(path))
        return { path: path.replace(/^(node:)?/, "node:"), external: true, sideEffects: false };
      return path === "@opentelemetry/api" ? { path, external: true } : undefined;
    });
    // This file's `require` is meant for the user's bundler.
    onLoad({ filter: /telemetry.context\.ts$/ }, ({ path }) => ({
      contents: readFileSync(path, "utf8").replaceAll(/\brequire\b/g, REQUIRE),
      loader: "ts",
    }));
  },
};

/** Bundles a package. Files that match `apart` are imported from their place in dist/. */
async function bundle(name, apart, options) {
  const leaveApart = ({ path, resolveDir }) => {
    const file = relative(".", resolve(resolveDir, path)).replaceAll(sep, "/");
    if (!apart.test(file)) return undefined;
    return { path: file.replace(/^(packages|dist)\//, DIST).replace(/\.ts$/, ".js"), external: true };
  };
  const { outputFiles, metafile } = await build({
    write: false,
    bundle: true,
    platform: "node",
    target: "node20",
    mainFields: ["esnext", "module", "main"],
    conditions: ["esnext", "module"],
    banner: { js: NOTICE },
    legalComments: "none",
    inject: name === "core" ? [] : ["scripts/node-timers.mjs"],
    plugins: [
      { name: "apart", setup: ({ onResolve }) => onResolve({ filter: /^\./ }, leaveApart) },
      packages,
    ],
    ...options,
  });
  // Shared files first, for a process that starts during a build.
  for (const { path, text } of outputFiles.toReversed()) {
    const toDist = `${relative(join(path, ".."), "dist").replaceAll(sep, "/")}/`;
    replaceFile(path, text.replaceAll(DIST, toDist).replaceAll(REQUIRE, "require"));
  }
  return metafile.outputs;
}

async function asModules(name, entries, apart) {
  const outdir = `dist/${name}`;
  const outputs = await bundle(name, apart, {
    entryPoints: entries.map((entry) => `packages/${name}/${entry}`),
    outdir,
    chunkNames: "shared-[hash]",
    splitting: true,
    format: "esm",
  });
  const written = Object.keys(outputs).map((path) => basename(path));
  for (const file of readdirSync(outdir)) {
    if (file.startsWith("shared-") && !written.includes(file)) rmSync(join(outdir, file));
  }
  return outputs[`${outdir}/index.js`].exports;
}

/** For loaders that cannot `require` an ES module, such as Jest's. The large parts are CommonJS already, and shared. */
async function asCommonJs(names) {
  const out = "dist/instrumentation";
  await bundle("instrumentation", /^(packages|dist)\/.*\.cjs$/, {
    stdin: {
      contents:
        'exports.index = () => require("./index.ts"); exports.preload = () => require("./preload.ts");',
      resolveDir: "packages/instrumentation",
    },
    outfile: `${out}/commonjs.cjs`,
    format: "cjs",
    minifyWhitespace: true,
    minifySyntax: true,
    supported: { "dynamic-import": false },
    define: { "import.meta.url": "__filename" },
  });
  for (const entry of ["index", "preload"])
    replaceFile(`${out}/${entry}.cjs`, `module.exports = require("./commonjs.cjs").${entry}();\n`);

  const source = '"./index.js" with { "resolution-mode": "import" };';
  const classes = names.filter((name) => /^[A-Z]/.test(name));
  const lines = [
    `import type * as esm from ${source}`,
    `export type * from ${source}`,
    ...names.map((name) => `export declare const ${name}: typeof esm.${name};`),
    ...classes.map((name) => `export type ${name} = esm.${name};`),
  ];
  replaceFile(`${out}/index.d.cts`, `${lines.join("\n")}\n`);
  replaceFile(`${out}/preload.d.cts`, "export {};\n");
}

await asModules("core", ["index.ts"], /^packages\/core\/(policy|prices)\/index\.ts$/);
const names = await asModules(
  "instrumentation",
  ["index.ts", "preload.ts", "internal.ts", "telemetry/index.ts"],
  /^(packages\/core|dist)\//,
);
await asCommonJs(names);
