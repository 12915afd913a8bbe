export default {
  output: "standalone",
  // A standalone build holds only the files that Next.js can tell are used.
  outputFileTracingIncludes: { "/*": ["./runledger.yaml"] },
};
