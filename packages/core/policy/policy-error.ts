import { printable } from "./printable.ts";

/** Keys and list positions, from the top of the policy down. */
export type Path = readonly (string | number)[];

export interface PolicyMistake {
  /** Absent for a policy given in code. */
  file: string | undefined;
  line: number | undefined;
  /** Such as `classes.research.ceilings.usd`; "" for the file as a whole. */
  key: string;
  /** The cause and the likely fix. */
  message: string;
}

/** Working out a fix takes time, and a file with this many mistakes is probably no policy at all. */
export const MAX_MISTAKES = 50;

export const formatPath = (path: Path): string =>
  path.map((part, i) => (typeof part === "number" ? `[${part}]` : i ? `.${part}` : part)).join("");

function formatMistake({ file, line, key, message }: PolicyMistake): string {
  const place = file && line ? `${file}:${line}` : file;
  return printable([place, key, message].filter(Boolean).join(": "));
}

const BRAND = Symbol.for("runledger.PolicyError");

/**
 * A policy that cannot be used. None of it is applied, since a part of it could leave a run uncapped.
 *
 * @example
 * try {
 *   register(policy);
 * } catch (error) {
 *   if (error instanceof PolicyError) for (const { key, message } of error.mistakes) console.error(key, message);
 *   throw error;
 * }
 */
export class PolicyError extends Error {
  override readonly name = "PolicyError";
  readonly mistakes: readonly PolicyMistake[];

  constructor(mistakes: readonly PolicyMistake[]) {
    const lines = mistakes.map(formatMistake);
    const count = lines.length < MAX_MISTAKES ? lines.length : `${MAX_MISTAKES} or more`;
    super(lines.length > 1 ? `The policy has ${count} mistakes:\n  ${lines.join("\n  ")}` : lines[0]);
    this.mistakes = mistakes;
  }

  /** Also true of an error that another copy of the package made. */
  static override [Symbol.hasInstance](value: unknown): boolean {
    return BRAND in Object(value);
  }

  get [BRAND](): true {
    return true;
  }
}

export const policyError = (message: string, where: Partial<PolicyMistake>): PolicyError =>
  new PolicyError([{ file: undefined, line: undefined, key: "", ...where, message }]);
