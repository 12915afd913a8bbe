// Every agent loads the policy at start-up. zod and yaml are some 170 files as installed, and far
// quicker to load as the one file that holds only what the policy uses.
import { readFileSync } from "node:fs";
import { relative, resolve, sep } from "node:path";
import { build } from "esbuild";

const licences = ["zod", "yaml"].map(
  (name) => `${name}\n\n${readFileSync(`node_modules/${name}/LICENSE`, "utf8")}`,
);

await build({
  entryPoints: ["packages/core/policy/index.ts"],
  outfile: "dist/core/policy/index.js",
  bundle: true,
  format: "esm",
  minify: true,
  // Picks yaml's ES modules, which an app's own bundler can take further without a `require`.
  platform: "neutral",
  footer: { js: `/*! This file includes:\n\n${licences.join("\n")}*/` },
  plugins: [
    {
      name: "rest-of-core",
      setup({ onResolve }) {
        onResolve({ filter: /^\.\.\/.*\.ts$/ }, ({ path, resolveDir }) => {
          const file = relative("packages/core/policy", resolve(resolveDir, path)).replaceAll(sep, "/");
          return file.startsWith("../") ? { path: file.replace(/ts$/, "js"), external: true } : undefined;
        });
      },
    },
  ],
});
