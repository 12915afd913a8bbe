// Writes the parts of the manual that come from the built code. With --check it only names the pages that are stale.
import { readFileSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { commandsPage } from "./commands.mjs";
import { withPolicyKeys } from "./policy-keys.mjs";

process.chdir(fileURLToPath(new URL("../..", import.meta.url)));
// `serve` shows this variable as the default of --data.
delete process.env.RUNLEDGER_DATA;

const PAGES = { "docs/commands.md": commandsPage, "docs/policy.md": withPolicyKeys };

for (const [path, write] of Object.entries(PAGES)) {
  const before = readFileSync(path, "utf8").replaceAll("\r\n", "\n");
  const after = await write(before);
  if (after === before) continue;
  if (process.argv.includes("--check")) {
    console.error(`${path} is out of date. Run \`npm run docs\`.`);
    process.exitCode = 1;
  } else writeFileSync(path, after);
}
