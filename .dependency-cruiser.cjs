// The import rules that `npm run lint` checks. Type imports count.
const { Compiler } = require("@swc/core");

// dependency-cruiser reads TypeScript 7 only through swc, and does not tell swc when a file has JSX.
const { parseFileSync } = Compiler.prototype;
Compiler.prototype.parseFileSync = function (path, options) {
  return parseFileSync.call(this, path, { ...options, tsx: path.endsWith(".tsx") });
};

/** Each level may import only those after it. */
const downwards = (root, levels) =>
  levels.slice(1).map((level, index) => ({
    name: "imports-run-downwards",
    severity: "error",
    from: { path: `^${root}/(${level})` },
    to: { path: `^${root}/(${levels.slice(0, index + 1).join("|")})` },
  }));

module.exports = {
  forbidden: [
    { name: "no-file-cycle", severity: "error", from: {}, to: { circular: true } },
    { name: "no-folder-cycle", severity: "error", scope: "folder", from: {}, to: { circular: true } },
    ...downwards("packages", ["cli/", "gateway/", "instrumentation/|processor/", "pool/", "core/"]),
    ...downwards("packages/instrumentation", [
      "[^/]+$",
      "api/",
      "adapters/",
      "sharing/",
      "gate/",
      "run/",
      "formats/|telemetry/",
    ]),
    {
      name: "processor-apart-from-agents",
      severity: "error",
      from: { path: "^packages/processor/" },
      to: { path: "^packages/instrumentation/" },
    },
  ],
  options: { parser: "swc", tsPreCompilationDeps: true, includeOnly: "^packages/", exclude: "\\.test\\.ts$" },
};
