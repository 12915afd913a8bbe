// Bundles the thread that talks to Redis, with its client. It is shipped as a string, as the export thread is.
import { rmSync } from "node:fs";
import { build, NOTICE, replaceFile } from "../bundle.mjs";

const OUT = "dist/bundles/redis.thread.cjs";

const { outputFiles } = await build({
  entryPoints: ["packages/pool/redis/thread/main.ts"],
  write: false,
  bundle: true,
  minify: true,
  platform: "node",
  target: "node20",
  // The client loads these only for features that we do not use.
  external: ["@node-rs/xxhash", "@opentelemetry/api"],
  legalComments: "none",
  logLevel: "error",
});

replaceFile(OUT, `${NOTICE}\nmodule.exports = ${JSON.stringify(outputFiles[0].text)};\n`);
rmSync("dist/pool/redis/thread", { recursive: true, force: true });
