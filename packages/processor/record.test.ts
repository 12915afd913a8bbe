import { readFileSync } from "node:fs";
import { open } from "node:fs/promises";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { agentRun, seeded, toJson } from "../../test/support/spans.ts";
import { tempFolder } from "../../test/support/temp-folder.ts";
import { readBatch } from "./read/index.ts";
import { recordSpans } from "./record.ts";

test("an empty request is taken and adds nothing, and a broken one is refused", async () => {
  const path = join(tempFolder(), "spans.pb");
  const file = await open(path, "a");
  onTestFinished(() => file.close());
  const recorder = await recordSpans(file);
  const headers = { "content-type": "application/json" };
  const statuses = [];
  for (const body of ["", "{", toJson(agentRun(seeded(1)).spans)]) {
    statuses.push((await fetch(recorder.url, { method: "POST", headers, body })).status);
  }
  expect(await recorder.close()).toBe(16);
  expect(statuses).toEqual([200, 400, 200]);
  expect(readBatch(readFileSync(path).subarray(4), "protobuf").spanCount).toBe(16);
});
