// Bundles the export thread with the OpenTelemetry SDK, so that no SDK version is forced on the host.
// Each program is shipped as a string, which survives the user's own bundler where a file path would not.
import { rmSync } from "node:fs";
import { build, NOTICE, replaceFile } from "../bundle.mjs";

const OUT = "dist/bundles";

const { outputFiles } = await build({
  entryPoints: ["http", "sdk"].map((name) => `packages/instrumentation/telemetry/thread/${name}.ts`),
  outdir: OUT,
  write: false,
  bundle: true,
  minify: true,
  platform: "node",
  target: "node20",
  mainFields: ["module", "main"],
  conditions: ["esnext", "module"],
  legalComments: "none",
  logLevel: "error",
});

for (const { path, text } of outputFiles) {
  replaceFile(path.replace(/\.js$/, ".thread.cjs"), `${NOTICE}\nmodule.exports = ${JSON.stringify(text)};\n`);
}
// CommonJS, since a program may first be needed as the process exits, too late for `import()`.
replaceFile(
  `${OUT}/load-program.cjs`,
  'module.exports = (sdk) => (sdk ? require("./sdk.thread.cjs") : require("./http.thread.cjs"));\n',
);
rmSync("dist/instrumentation/telemetry/thread", { recursive: true, force: true });
