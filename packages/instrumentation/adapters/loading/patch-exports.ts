import { join } from "node:path";
import type { Warnings } from "../../run/warnings.ts";
import { watchExports } from "./commonjs.ts";
import type { ExportsHook } from "./hook.ts";

/** Applies each hook to the CommonJS modules that have loaded, and to those that load later. It needs no loader. */
export function patchExports(hooks: readonly ExportsHook[], warnings: Warnings): void {
  const wanted = hooks.flatMap((hook) =>
    hook.files.map((file) => ({ hook, ending: join("/node_modules", hook.package, file) })),
  );
  watchExports((filename, module) => {
    for (const { hook, ending } of wanted) {
      if (!filename.endsWith(ending)) continue;
      const replacement = warnings.guarded(`hooking ${hook.package}`, () =>
        hook.patch(module.exports as never),
      );
      if (replacement) module.exports = replacement;
    }
  });
}
