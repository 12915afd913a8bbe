import type { ClassPolicy, Refusal } from "../../core/index.ts";

/**
 * The policy's words for a refusal: those for its cause, else for that kind of cause, else the default. An outage
 * of the pool is no spent budget, so the default does not cover it.
 */
export function exhaustedMessageFor(
  { exhaustedMessages }: ClassPolicy,
  { ceiling, resetsAt }: Refusal,
): string | undefined {
  const [kind = ""] = ceiling.split(".");
  const message =
    exhaustedMessages.get(ceiling) ??
    exhaustedMessages.get(kind) ??
    (kind === "pool" ? undefined : exhaustedMessages.get("default"));
  return message?.replaceAll("{resetsAt}", resetsAt ?? "");
}
