import { join } from "node:path";
import { expect, test } from "vitest";
import { repositoryRoot, runNode } from "./support/run-node.ts";

test("the reference pages say what the commands and the policy's schema say", async () => {
  const checked = await runNode([join(repositoryRoot, "scripts/docs/main.mjs"), "--check"]);
  expect(checked).toMatchObject({ code: 0, stderr: "" });
});
