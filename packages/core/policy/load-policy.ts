import { definePolicy, type Environment, type Policy, parsePolicy } from "./policy.ts";
import { policyError } from "./policy-error.ts";

export interface LoadPolicyOptions {
  /** A file that the user named, which beats `RUNLEDGER_CONFIG`. */
  path?: string | undefined;
  env: Environment;
  /** Such as `(path) => readFileSync(path, "utf8")`. A missing file is `undefined`, or an `ENOENT` error. */
  read(path: string): string | undefined;
}

/** The variable that holds a policy's text. It is also the name of such a policy's source. */
export const POLICY_VARIABLE = "RUNLEDGER_POLICY";

const USUAL_FILES = ["runledger.yaml", "runledger.yml"];

function readIfThere(file: string, read: LoadPolicyOptions["read"]): string | undefined {
  try {
    return read(file);
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    if (code === "ENOENT") return undefined;
    throw policyError(`it cannot be read (${message})`, { file });
  }
}

function inVariable(text: string): Policy {
  if (/^[^:{]*\.(ya?ml|json)\s*$/i.test(text)) {
    throw policyError("it holds the policy's text. To name a file, use RUNLEDGER_CONFIG", {
      file: POLICY_VARIABLE,
    });
  }
  return parsePolicy(text, POLICY_VARIABLE);
}

/**
 * The named file, else the text in `RUNLEDGER_POLICY`, else the file in the working folder, else the empty
 * policy; with the environment applied.
 */
export function loadPolicy({ path, env, read }: LoadPolicyOptions): Policy {
  const named = path || env.RUNLEDGER_CONFIG;
  const given = env[POLICY_VARIABLE];
  if (!named && given?.trim()) return inVariable(given).withEnvironment(env);
  const [found, rival] = (named ? [named] : USUAL_FILES).flatMap((file) => {
    const text = readIfThere(file, read);
    return text === undefined ? [] : { file, text };
  });
  if (named && !found) {
    throw policyError(`there is no such policy file${path ? "" : ". RUNLEDGER_CONFIG names it"}`, {
      file: named,
    });
  }
  if (rival) throw policyError(`${found?.file} is there too. Keep one of the two`, { file: rival.file });
  return (found ? parsePolicy(found.text, found.file) : definePolicy({})).withEnvironment(env);
}
