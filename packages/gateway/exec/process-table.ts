import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";

export interface ProcessEntry {
  pid: number;
  parent: number;
  group: number;
  /** The group that its terminal sends Ctrl-C to. */
  foreground: number;
}

/** The processes that are alive. Linux is asked directly, since small images have no `ps`. */
export function processTable(): ProcessEntry[] {
  const rows = process.platform === "linux" ? fromProc() : fromPs();
  return rows.flatMap(([state = "Z", ...numbers]) => {
    const [pid = 0, parent = 0, group = 0, foreground = 0] = numbers.map(Number);
    return state.startsWith("Z") || !pid ? [] : { pid, parent, group, foreground };
  });
}

function fromPs(): string[][] {
  const columns = ["state=", "pid=", "ppid=", "pgid=", "tpgid="].flatMap((name) => ["-o", name]);
  const { stdout } = spawnSync("ps", ["-A", ...columns], { encoding: "utf8" });
  return (stdout ?? "").split("\n").map((line) => line.trim().split(/\s+/));
}

function fromProc(): (string | undefined)[][] {
  return readdirSync("/proc").map((pid) => {
    try {
      const stat = /^\d+$/.test(pid) ? readFileSync(`/proc/${pid}/stat`, "utf8") : "";
      // The fields follow the program's name, which may hold anything.
      const [state, parent, group, , , foreground] = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
      return [state, pid, parent, group, foreground];
    } catch {
      // It has ended since the folder was listed.
      return [];
    }
  });
}
