import { closeSync, constants, fdatasync, fsync, openSync, readSync, writeSync } from "node:fs";
import { promisify } from "node:util";

/** Opens a file to read and overwrite, making it if need be. Spans hold prompts, so it is its owner's alone. */
export const openFile = (path: string): number => openSync(path, constants.O_RDWR | constants.O_CREAT, 0o600);

export function withFile(path: string, use: (fd: number) => unknown): void {
  const fd = openFile(path);
  try {
    use(fd);
  } finally {
    closeSync(fd);
  }
}

/** A write that fills the disk stops short, and only the next one fails. */
export function writeAll(fd: number, bytes: Buffer, position: number): void {
  for (let done = 0; done < bytes.length; ) {
    done += writeSync(fd, bytes, done, bytes.length - done, position + done);
  }
}

/** What a power cut has lost reads as zeros or old bytes, which readers and backends refuse. */
export function readAt(path: string, position: number, length: number): Buffer {
  const bytes = Buffer.alloc(length);
  withFile(path, (fd) => readSync(fd, bytes, 0, length, position));
  return bytes;
}

/** Waits until a file's bytes are on the disk. It is opened at once, so it may be renamed or removed meanwhile. */
export const syncFile = (path: string): Promise<void> => syncOpened(path, "r+", promisify(fdatasync));

/** Likewise for the names of a folder's files. Windows has no such call. */
export const syncFolder = async (path: string): Promise<void> =>
  process.platform === "win32" ? undefined : syncOpened(path, "r", promisify(fsync));

async function syncOpened(path: string, flags: string, sync: (fd: number) => Promise<void>): Promise<void> {
  const fd = openSync(path, flags);
  try {
    await sync(fd);
  } finally {
    closeSync(fd);
  }
}
