// Every agent loads the policy at start-up. zod and yaml are some 170 files as installed, and far
// quicker to load as the one file that holds only what the policy uses.
import { relative, resolve, sep } from "node:path";
import { build, NOTICE } from "../bundle.mjs";

await build({
  entryPoints: ["packages/core/policy/index.ts"],
  outfile: "dist/core/policy/index.js",
  bundle: true,
  format: "esm",
  minify: true,
  // Picks yaml's ES modules, which an app's own bundler can take further without a `require`.
  platform: "neutral",
  banner: { js: NOTICE },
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
