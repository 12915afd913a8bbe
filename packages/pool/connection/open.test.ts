import { expect, it } from "vitest";
import { parsePolicy } from "../../core/index.ts";
import { locatePool } from "./open.ts";

it.each([
  ["/shop/.next/standalone", {}, "/shop"],
  ["/shop/web/.next/standalone/web", {}, "/shop/web"],
  ["/shop/.next/standalone", { RUNLEDGER_DATA: "/data" }, "/data"],
  ["/shop/standalone", {}, "/shop/standalone"],
  ["/shop/.next/standalone-copy", {}, "/shop/.next/standalone-copy"],
])("keeps the pool of a policy in %s, with %j, in %s", (folder, env, expected) => {
  const policy = parsePolicy("control: true", `${folder}/runledger.yaml`);
  expect(locatePool(policy, env)).toEqual({ type: "file", path: `${expected}/pool.db` });
});
