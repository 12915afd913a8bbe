/** A signal that follows another until it is detached. */
export function detachable(given: AbortSignal | undefined): {
  signal: AbortSignal | undefined;
  detach(): void;
} {
  if (!given || given.aborted) return { signal: given, detach() {} };
  const controller = new AbortController();
  // A dependent signal, so that calls which fail leave no listeners on one that their caller shares.
  const followed = AbortSignal.any([given]);
  const abort = () => controller.abort(given.reason);
  followed.addEventListener("abort", abort);
  return { signal: controller.signal, detach: () => followed.removeEventListener("abort", abort) };
}
