import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { repositoryRoot } from "./support/run-node.ts";

const read = (path: string) => readFileSync(join(repositoryRoot, path), "utf8");

test.each(["zod", "yaml", "preact", "uplot", "@opentelemetry/sdk-trace", "@grpc/grpc-js"])(
  "the notices name the bundled %s and hold its licence",
  (name) => {
    const sections = read("dist/THIRD-PARTY-NOTICES.txt").split(`\n${"-".repeat(80)}\n`);
    const section = sections.find((text) => `\n${text}`.includes(`\n${name} `));
    expect(section).toContain(read(`node_modules/${name}/LICENSE`).trim());
  },
);
