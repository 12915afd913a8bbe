import { closeSync, fstatSync, ftruncateSync, readdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { openFile, readAt, syncFile, syncFolder, withFile, writeAll } from "./files.ts";

const SEGMENT_BYTES = 4 * 2 ** 20;
/** Writing over a dropped file costs a third of what a new one does, whose pages the system has to find and clear. */
const MAX_SPARES = 16;
const NAME = /^spool-(\d+)\.bin$/;

interface Segment {
  /** The sequence before its first byte. */
  start: number;
  path: string;
  /** Whether it has bytes that may not have reached the disk. */
  unsynced: boolean;
}

interface OpenSegment {
  segment: Segment;
  fd: number;
  /** How much of the file is of this use. */
  length: number;
}

/**
 * The bodies of the spool's batches, end to end in plain files, where a sequence is a position. As blobs in
 * SQLite they would be copied five times. Only `spool.db` says which bytes are batches.
 */
export class Segments {
  readonly #dir: string;
  /** Oldest first. */
  readonly #segments: Segment[];
  #writing: OpenSegment | undefined;
  #spares: string[] = [];
  /** Whether a file has a name that may not have reached the disk. */
  #newNames = true;
  /** Everything up to this sequence is zeros or gone. */
  #erased = 0;

  /** Files that start at or after `head` were never committed. */
  constructor(dir: string, head: number) {
    this.#dir = dir;
    const found = readdirSync(dir)
      .filter((name) => NAME.test(name))
      .map((name) => ({ start: Number(NAME.exec(name)?.[1]), path: join(dir, name), unsynced: true }))
      .sort((a, b) => a.start - b.start);
    for (const { start, path } of found) if (start >= head) rmSync(path);
    this.#segments = found.filter(({ start }) => start < head);
    // After a crash, the newest file may still hold bytes from its earlier use.
    const newest = this.#segments.at(-1);
    if (newest)
      withFile(newest.path, (fd) => ftruncateSync(fd, Math.min(fstatSync(fd).size, head - newest.start)));
  }

  /** Writes a body from the sequence `start` on. */
  write(start: number, body: Buffer): void {
    const file = this.#fileFor(start);
    file.segment.unsynced = true;
    // What a failed write or commit has left here is written over.
    file.length = start - file.segment.start;
    writeAll(file.fd, body, file.length);
    file.length += body.length;
  }

  read(start: number, length: number): Buffer {
    const segment = this.#segments.findLast((each) => each.start <= start);
    return segment ? readAt(segment.path, start - segment.start, length) : Buffer.alloc(length);
  }

  /** Waits until everything written is on the disk. */
  async sync(): Promise<void> {
    const segments = this.#segments.filter(({ unsynced }) => unsynced);
    const syncs = segments.map(({ path }) => syncFile(path));
    if (this.#newNames) syncs.push(syncFolder(this.#dir));
    for (const segment of segments) segment.unsynced = false;
    this.#newNames = false;
    try {
      await Promise.all(syncs);
    } catch (error) {
      for (const segment of segments) segment.unsynced = true;
      this.#newNames = true;
      throw error;
    }
  }

  /** Gives up the files that hold nothing after `tail`. */
  drop(tail: number, head: number): void {
    for (
      let [oldest, next] = this.#segments;
      oldest && (next?.start ?? head) <= tail;
      [oldest, next] = this.#segments
    ) {
      if (oldest === this.#writing?.segment) this.close();
      if (this.#spares.length < MAX_SPARES) this.#spares.push(oldest.path);
      else rmSync(oldest.path, { force: true });
      this.#segments.shift();
    }
  }

  /** Leaves nothing in any file of the bytes up to `tail`. */
  erase(tail: number): void {
    for (const path of this.#spares) rmSync(path, { force: true });
    this.#spares = [];
    this.#trim();
    const [segment] = this.#segments;
    if (!segment) return;
    const from = Math.max(this.#erased, segment.start);
    if (from < tail)
      withFile(segment.path, (fd) => writeAll(fd, Buffer.alloc(tail - from), from - segment.start));
    this.#erased = tail;
  }

  close(): void {
    this.#trim();
    if (this.#writing) closeSync(this.#writing.fd);
    this.#writing = undefined;
  }

  #trim(): void {
    if (this.#writing) ftruncateSync(this.#writing.fd, this.#writing.length);
  }

  #fileFor(start: number): OpenSegment {
    if (this.#writing && start - this.#writing.segment.start < SEGMENT_BYTES) return this.#writing;
    this.close();
    const segment = { start, path: join(this.#dir, `spool-${start}.bin`), unsynced: true };
    const spare = this.#spares.pop();
    if (spare) renameSync(spare, segment.path);
    this.#writing = { segment, fd: openFile(segment.path), length: 0 };
    this.#segments.push(segment);
    this.#newNames = true;
    return this.#writing;
  }
}
