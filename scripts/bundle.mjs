// esbuild for the build steps. It notes which packages end up in dist/, so that their licences ship with them.
import { mkdirSync, readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import * as esbuild from "esbuild";

/** The first line of a bundle that holds other people's code. */
export const NOTICE = "/*! Contains third-party code: see runledger/dist/THIRD-PARTY-NOTICES.txt. */";

const bundled = new Set();

export async function build(options) {
  const result = await esbuild.build({ ...options, metafile: true });
  for (const { inputs } of Object.values(result.metafile.outputs)) {
    for (const [path, { bytesInOutput }] of Object.entries(inputs)) {
      const folder = /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0];
      if (folder && bytesInOutput > 0) bundled.add(folder);
    }
  }
  return result;
}

/** A process that starts during a build never reads half a file. */
export function replaceFile(path, text) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(`${path}.new`, text);
  renameSync(`${path}.new`, path);
}

/** Writes each distinct licence text once, under the packages that it covers. */
export function writeNotices() {
  const covered = new Map();
  for (const folder of [...bundled].sort()) {
    const { name, version, license } = JSON.parse(readFileSync(`${folder}/package.json`, "utf8"));
    const texts = licenceFiles(folder).map((path) => readFileSync(path, "utf8").trim());
    const text = texts.join("\n\n") || mitLicenceOf(name);
    if (!text) throw new Error(`${name} is bundled, but has no licence file to ship.`);
    covered.set(text, new Set(covered.get(text)).add(`${name} ${version} (${license})`));
  }
  const sections = [...covered].map(([text, names]) => `${[...names].join("\n")}\n\n${text}\n`);
  writeFileSync("dist/THIRD-PARTY-NOTICES.txt", sections.join(`\n${"-".repeat(80)}\n\n`));
}

/** Packages under the MIT licence that are published without its text, and whom their repositories name in it. */
const MIT_HOLDERS = { "@redis/client": "2016-present Node Redis contributors; 2022-2023, Redis, inc." };

const mitLicenceOf = (name) =>
  MIT_HOLDERS[name] &&
  readFileSync("LICENSE", "utf8")
    .trim()
    .replace(/^Copyright .*/m, `Copyright (c) ${MIT_HOLDERS[name]}`);

function licenceFiles(folder, named = /^(licen[cs]e|notice)/i) {
  return readdirSync(folder, { withFileTypes: true })
    .filter(({ name }) => named.test(name))
    .flatMap((entry) => {
      const path = `${folder}/${entry.name}`;
      return entry.isDirectory() ? licenceFiles(path, /./) : path;
    });
}
