// Compiles the packages, then runs every step in scripts/build-steps, then writes the licences of what they bundled.
import { spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { writeNotices } from "./bundle.mjs";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));
const compiled = spawnSync(process.execPath, ["node_modules/typescript/bin/tsc"], { stdio: "inherit" });
process.exitCode = compiled.status ?? 1;
for (const step of readdirSync("scripts/build-steps")) {
  await import(`./build-steps/${step}`).catch((error) => {
    console.error(`Build step ${step} failed:`, error);
    process.exitCode = 1;
  });
}
writeNotices();
