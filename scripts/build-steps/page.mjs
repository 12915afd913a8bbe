// Bundles the web page with its libraries, so that it loads nothing from anywhere but the processor.
import { readFileSync } from "node:fs";
import { build } from "../bundle.mjs";

/** A browser gets these files without the notices in dist/. */
const licenceOf = (name) => `/*! ${name}\n\n${readFileSync(`node_modules/${name}/LICENSE`, "utf8")}*/`;
const client = "packages/processor/page/client";

await build({
  entryPoints: ["page.tsx", "page.css", "index.html", "icon.svg"].map((file) => `${client}/${file}`),
  outdir: "dist/processor/page/assets",
  loader: { ".html": "copy", ".svg": "copy" },
  bundle: true,
  minify: true,
  format: "esm",
  target: ["chrome120", "firefox120", "safari17"],
  footer: { js: ["preact", "uplot"].map(licenceOf).join("\n"), css: licenceOf("uplot") },
  logLevel: "error",
});
