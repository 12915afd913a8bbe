import { join } from "node:path";
import Database from "libsql";
import { describe, expect, test } from "vitest";
import { drawOf, poolContract, testPool } from "../../../test/support/pool-contract.ts";
import { tempFolder } from "../../../test/support/temp-folder.ts";

const file = () => ({ type: "file", path: join(tempFolder(), "data", "pool.db") });

describe("in memory", () => poolContract(() => ({ type: "memory" })));
describe("in a file", () => poolContract(file));

test("a write waits for another process's lock without holding up this one", async () => {
  const location = file();
  const pool = testPool(location);
  const other = new Database(location.path);
  other.exec("BEGIN IMMEDIATE");
  setTimeout(() => other.exec("COMMIT"), 30);
  expect(await pool.send(drawOf({ need: 5 }))).toMatchObject({ granted: 5 });
});

test("a file of a later format is left alone", () => {
  const location = file();
  testPool(location);
  new Database(location.path).exec("PRAGMA user_version = 99");
  expect(() => testPool(location)).toThrow("it has format 99");
});
