/** Whether this is a Cloudflare Worker, which has no files, threads or module loader. */
export const inWorkerd = (): boolean =>
  (globalThis as { navigator?: { userAgent?: string } }).navigator?.userAgent === "Cloudflare-Workers";
