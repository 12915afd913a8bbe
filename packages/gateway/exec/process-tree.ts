import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { isatty } from "node:tty";
import { processTable } from "./process-table.ts";

export interface Exit {
  code: number | null;
  signal: NodeJS.Signals | null;
}

const WINDOWS = process.platform === "win32";
const PASSED_ON: NodeJS.Signals[] = ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR2"];
/** A terminal sends these to every process in its foreground. */
const FROM_KEYBOARD = ["SIGINT", "SIGQUIT"];
/** How long processes have between SIGTERM and SIGKILL. */
const GRACE_MS = 2000;
const POLL_MS = 50;

/**
 * A command and all that it starts. On a terminal it stays in our process group, so that it can prompt and
 * be suspended. Elsewhere it gets its own, so that a signal to our group reaches it once, through us.
 */
export class ProcessTree {
  /** Rejects if the command could not be started. */
  readonly exited: Promise<Exit>;
  /** The command's own. Undefined if it could not be started. */
  #pid: number | undefined;
  readonly #ownGroup = !WINDOWS && ![0, 1, 2].some((descriptor) => isatty(descriptor));
  /**
   * Its processes as last seen. One whose parent has ended can be found only from here, or by its group. So an
   * orphan may outlive the deadline if it has left the group, or if the command runs on a terminal.
   */
  #members = new Set<number>();

  constructor(program: string, args: string[], env: NodeJS.ProcessEnv) {
    this.exited = this.#run(program, args, env);
  }

  /** Asks every process to end, and kills those that have not after a moment. */
  async end(): Promise<void> {
    if (WINDOWS) return void spawnSync("taskkill", ["/pid", String(this.#pid), "/t", "/f"]);
    send(this.#find(), "SIGTERM");
    for (let waited = 0; waited < GRACE_MS && this.#find().size > 0; waited += POLL_MS) await sleep(POLL_MS);
    send(this.#find(), "SIGKILL");
  }

  /** `spawn` throws for some causes and emits an error for others. Both reject here. */
  async #run(program: string, args: string[], env: NodeJS.ProcessEnv): Promise<Exit> {
    const passOn = (signal: NodeJS.Signals) => this.#passOn(signal);
    for (const signal of PASSED_ON) process.on(signal, passOn);
    try {
      const child = spawn(program, args, { env, stdio: "inherit", detached: this.#ownGroup });
      this.#pid = child.pid;
      if (child.pid) this.#members.add(child.pid);
      const [code, signal] = await once(child, "exit");
      return { code, signal };
    } finally {
      for (const signal of PASSED_ON) process.off(signal, passOn);
    }
  }

  #passOn(signal: NodeJS.Signals): void {
    // Windows has no signals but the console's, which reach every process on it.
    if (WINDOWS || !this.#pid) return;
    if (this.#ownGroup) send([-this.#pid], signal);
    else if (!(FROM_KEYBOARD.includes(signal) && inForeground())) send(this.#find(), signal);
  }

  #find(): Set<number> {
    const table = processTable();
    const ours = table.filter(({ pid, group }) => this.#members.has(pid) || group === this.#pid);
    this.#members = new Set(ours.map(({ pid }) => pid));
    for (const member of this.#members) {
      for (const { pid, parent } of table) if (parent === member) this.#members.add(pid);
    }
    return this.#members;
  }
}

const inForeground = (): boolean =>
  processTable().some(({ pid, group, foreground }) => pid === process.pid && group === foreground);

function send(pids: Iterable<number>, signal: NodeJS.Signals): void {
  for (const pid of pids) {
    try {
      process.kill(pid, signal);
    } catch {
      // It has ended, or belongs to another user.
    }
  }
}
