import { expect, test } from "vitest";
import { Database } from "./database.ts";

test.each([
  "postgres://db:5432/runs",
  "postgres://db:5432/runs?sslmode=verify-full",
  "postgres://me:secret@db:5432/runs",
  "postgres://me:12?secret@db:5432/runs",
  "postgres://me@server:sec@ret@db:5432/runs",
  "postgres://db:5432/runs?user=me@server&password=secret",
  "postgres://me@db:5432/runs?password=my@secret",
])("%s is named by its address alone", async (url) => {
  const db = new Database(url);
  expect(db.name).toBe("postgres://db:5432/runs");
  await db.close();
});
