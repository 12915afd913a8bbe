// Next.js calls this once as its server starts, in `next dev`, `next start` and a standalone build.
export async function register() {
  if (process.env.NEXT_RUNTIME === "nodejs") (await import("runledger")).register();
}
