import { availableParallelism } from "node:os";
import { configDefaults, defineConfig } from "vitest/config";

/** Suites that need more than Node, or minutes. `name.SUITE.test.ts` runs under `npm run test:SUITE`. */
const suites = ["corpus", "redis", "postgres", "peers", "browser", "install", "soak"];
const files = (suffix: string) => [`{packages,test}/**/*${suffix}.test.ts`];
const others = [...configDefaults.exclude, ...suites.flatMap((name) => files(`.${name}`))];

export default defineConfig({
  test: {
    env: { OTEL_TRACES_EXPORTER: "none" },
    // Most tests wait on child processes, so even two cores do better with two workers than the default one.
    maxWorkers: Math.max(2, availableParallelism() - 1),
    projects: [
      {
        extends: true,
        test: {
          name: "default",
          include: files(""),
          exclude: others,
          testTimeout: 60_000,
          hookTimeout: 60_000,
        },
      },
      {
        // The part of the default suite that starts no other process.
        extends: true,
        test: {
          name: "quick",
          include: ["packages/**/*.test.ts"],
          exclude: [...others, "packages/cli/**"],
          isolate: false,
          testTimeout: 60_000,
        },
      },
      ...suites.map((name) => ({
        extends: true as const,
        test: { name, include: files(`.${name}`), testTimeout: 600_000, hookTimeout: 600_000 },
      })),
    ],
  },
});
