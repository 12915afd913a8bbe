import { cpSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import Database from "libsql";
import { expect, test } from "vitest";
import { seeded } from "../../../test/support/spans.ts";
import { tempFolder } from "../../../test/support/temp-folder.ts";
import { Spool } from "./index.ts";

const mark = (number: number) => `<batch ${number}>`;

test("batches outlive a crash as files are reused, and dropped ones leave no trace", () => {
  const random = seeded(1);
  let folder = tempFolder();
  let spool = new Spool(folder);
  const kept = [];
  for (let number = 0; number < 90; number++) {
    const body = Buffer.alloc(100 + Math.floor(random() * 1e6), mark(number));
    kept.push({ number, ...spool.append({ body, encoding: "protobuf", via: "", own: false }) });
    if (random() < 0.15) spool.drop(kept.splice(0, Math.ceil(random() * kept.length)).at(-1).sequence);
    if (number % 30 !== 29) continue;

    // The files as a killed process would leave them.
    const copy = tempFolder();
    cpSync(folder, copy, { recursive: true });
    spool.close();
    folder = copy;
    spool = new Spool(folder);
    spool.erase();
    for (const { body, sequence } of kept) expect(spool.after(sequence - 1).body.equals(body)).toBe(true);
    const files = readdirSync(folder).filter((name) => name.endsWith(".bin"));
    const bytes = Buffer.concat(files.map((name) => readFileSync(join(folder, name))));
    const onDisk = Array.from({ length: number + 1 }, (_, i) => i).filter((i) => bytes.includes(mark(i)));
    expect(onDisk).toEqual(kept.map((batch) => batch.number));
  }
  spool.close();
});

test("a spool of version 1 opens with its batches and marks", async () => {
  const folder = tempFolder({ "spool-10.bin": "firstsecond" });
  const db = new Database(join(folder, "spool.db"));
  db.exec(`
    CREATE TABLE batches (sequence INTEGER PRIMARY KEY, encoding TEXT NOT NULL, via TEXT NOT NULL,
      own INTEGER NOT NULL, length INTEGER NOT NULL);
    CREATE TABLE marks (name TEXT PRIMARY KEY, value INTEGER NOT NULL) WITHOUT ROWID;
    INSERT INTO batches VALUES (15, 'json', '', 0, 5), (21, 'protobuf', '', 1, 6);
    INSERT INTO marks VALUES ('tail', 10), ('http://tempo:4318/v1/traces', 15);
    PRAGMA user_version = 1;
  `);
  db.close();
  const spool = new Spool(folder);
  await spool.sync();
  expect([spool.tail, spool.head, spool.marks.get("http://tempo:4318/v1/traces")]).toEqual([10, 21, 15]);
  expect(spool.after(10)).toMatchObject({ encoding: "json", own: false, body: Buffer.from("first") });
  expect(spool.after(15)).toMatchObject({ encoding: "protobuf", own: true, body: Buffer.from("second") });
  spool.close();
});
