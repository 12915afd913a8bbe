import { readFileSync } from "node:fs";
import { join } from "node:path";
import { repositoryRoot, runProcess } from "./run-node.ts";
import { lastingTempFolder } from "./temp-folder.ts";

async function npm(args: string[], cwd: string) {
  const { code, stdout, stderr } = await runProcess("npm", args, { cwd });
  if (code !== 0) throw new Error(`npm ${args.join(" ")} failed:\n${stdout}${stderr}`);
  return stdout;
}

/** Packs the built checkout into `folder` and returns the tarball's path. */
async function pack(folder: string) {
  // No rebuild: other test files are running from dist/.
  const printed = await npm(
    ["pack", "--ignore-scripts", "--silent", "--pack-destination", folder],
    repositoryRoot,
  );
  return join(folder, printed.trim().split("\n").at(-1));
}

/** `name@version` of a package as the checkout has it. */
export function pinned(name: string) {
  const manifest = readFileSync(join(repositoryRoot, "node_modules", name, "package.json"), "utf8");
  return `${name}@${JSON.parse(manifest).version}`;
}

/**
 * A user's project outside the checkout, with Runledger and `packages` installed. The caller removes it.
 * `from` is what `npm install` is given for Runledger; by default a fresh tarball.
 */
export async function installedProject({ from = undefined, packages = [], files = {} } = {}) {
  const project = lastingTempFolder({ "package.json": '{ "name": "app", "private": true }', ...files });
  try {
    const source = from ?? (await pack(project.path));
    await npm(["install", "--no-audit", "--no-fund", "--prefer-offline", source, ...packages], project.path);
  } catch (error) {
    project.remove();
    throw error;
  }
  return project;
}
