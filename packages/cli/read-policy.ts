import { readFileSync } from "node:fs";
import { loadPolicy, type Policy } from "../core/index.ts";

/** The policy in the file that an option names, else the one that an agent here would load. */
export const readPolicy = (path: string | undefined): Policy =>
  loadPolicy({ path, env: process.env, read: (file) => readFileSync(file, "utf8") });
