import { type LoadPolicyOptions, loadPolicy, POLICY_VARIABLE } from "./load-policy.ts";
import type { Policy } from "./policy.ts";

/** Two looks must agree before a file counts as written, so a change is taken up within twice this. */
const LOOK_MS = 400;

/** Taken now, so that a test's fake timers do not replace them. */
const { setInterval, clearInterval } = globalThis;

export interface WatchOptions extends Pick<LoadPolicyOptions, "env" | "read"> {
  /** Makes a path independent of the working folder. */
  resolve(path: string): string;
  /** May throw to refuse the new policy. */
  onChange(policy: Policy): void;
  log(message: string): void;
}

/**
 * Takes up changes to a policy's file, if it has one. It looks at the text, and not for events, which are not sent when a
 * Kubernetes ConfigMap swaps a link or on a network disk. It does not keep the process alive.
 *
 * @returns A function that ends the watch.
 */
export function watchPolicy(policy: Policy, { env, read, resolve, onChange, log }: WatchOptions): () => void {
  const { file } = policy.source;
  if (file === undefined || file === POLICY_VARIABLE) return () => {};
  const path = resolve(file);
  let taken = policy.source.text;
  let seen = taken;
  const look = () => {
    const before = seen;
    try {
      seen = read(path);
    } catch {
      seen = undefined;
    }
    if (seen === taken || seen !== before) return;
    taken = seen;
    try {
      // An editor or a full disk can leave it so, and that must not lift every ceiling.
      if (!seen?.trim())
        throw new Error(`${path} is ${seen === undefined ? "missing or unreadable" : "empty"}.`);
      onChange(loadPolicy({ path, env, read: () => seen }));
      log(`${path} has changed, and applies to the runs that start now.`);
    } catch (error) {
      log(`the last good policy stays, since the changed one cannot be used. ${(error as Error).message}`);
    }
  };
  const timer = setInterval(look, LOOK_MS).unref();
  return () => clearInterval(timer);
}
