import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { isModuleNamespaceObject } from "node:util/types";
import type { Warnings } from "../../run/warnings.ts";
import { inWorkerd } from "../../telemetry/index.ts";
import { watchCommonJs } from "./commonjs.ts";
import { appendToModules, type Epilogues, importedModule } from "./es-modules.ts";
import type { FunctionHook, Hook } from "./hook.ts";
import { InstalledPackages } from "./installed.ts";
import { replaceFunctions } from "./replace-functions.ts";

/** The global through which an ES module hands over its class. */
const LOADED = "runledger.loaded";

/** Applies each hook to the copies of its class that have loaded, and to those that load later. */
export function installHooks(hooks: readonly Hook[], functionHook: FunctionHook, warnings: Warnings): void {
  if (inWorkerd()) return;
  const installed = new InstalledPackages(warnings);
  const patched = new WeakSet<object>();

  function patch(hook: Hook, target: unknown): void {
    const prototype = typeof target === "function" ? target.prototype : {};
    if (patched.has(prototype)) return;
    patched.add(prototype);
    if (!replaceMethods(prototype, hook)) installed.warnUnhooked(hook.package);
  }

  /** Patches the installed copies that have been imported. True if one may still be. */
  function adopt(hook: Hook): boolean {
    const { esm, cjs } = hook.files;
    // Where one file serves for both, the copies that are CommonJS need no loader.
    const copies = installed
      .copiesOf(hook.package)
      .filter((folder) => esm !== cjs || installed.isEsm(folder));
    const paths = esm ? copies.map((folder) => join(folder, esm)) : [];
    const modules = paths.filter(existsSync).map(importedModule);
    for (const exports of modules)
      if (exports) warnings.guarded("hooking a framework", () => patch(hook, classIn(exports, hook)));
    return modules.includes(undefined);
  }

  // The nearest copy of these packages lacks the hook's file. That is worth saying only once the package loads.
  const unknown = hooks.filter(({ package: name, files }) => {
    const [folder] = installed.copiesOf(name);
    return folder !== undefined && !existsSync(join(folder, files.esm ?? files.cjs));
  });
  const warnOf = ({ package: name }: Hook) =>
    installed.warnUnhooked(name, installed.versionIn(installed.copiesOf(name)[0] as string));

  let pending = hooks.filter(adopt);
  const required = hooks.map((hook) => ({
    hook,
    ending: join("/node_modules", hook.package, hook.files.cjs),
  }));
  watchCommonJs((filename, module) => {
    for (const hook of unknown) if (filename.includes(join("/node_modules", hook.package, "/"))) warnOf(hook);
    for (const { hook, ending } of required)
      if (filename.endsWith(ending)) patch(hook, classIn(module.exports, hook));
    // What `require` of an ES module imports in turn passes no loader before Node 22.
    if (isModuleNamespaceObject(module.exports)) pending = pending.filter(adopt);
  });

  const loaded = (index: number, target: unknown) =>
    (target === undefined ? warnOf : patch)(hooks[index] as Hook, target);
  Object.defineProperty(globalThis, Symbol.for(LOADED), { value: loaded, configurable: true });
  const epilogues: Epilogues = replaceFunctions(functionHook, installed);
  for (const [index, hook] of hooks.entries()) {
    const { package: name, files, className } = hook;
    const tell = `\n;globalThis[Symbol.for("${LOADED}")]?.`;
    if (unknown.includes(hook)) epilogues.push([`/node_modules/${name}/`, `${tell}(${index});`]);
    // Yarn's Plug'n'Play has no folders to look in.
    if (!pending.includes(hook) && !(process.versions.pnp && files.esm)) continue;
    const code = hook.reexported
      ? `\n;import * as runledger$ from "./${basename(files.esm ?? "")}"${tell}(${index}, runledger$.${className} ?? false);`
      : `${tell}(${index}, typeof ${className} === "function" && ${className});`;
    epilogues.unshift([`/node_modules/${name}/${files.esm}`, code]);
  }
  // A loader slows every import, so an app without these packages gets none.
  if (epilogues.length === 0) return;
  try {
    appendToModules(epilogues);
  } catch (error) {
    warnings.once(
      "loader",
      `cannot hook frameworks that are imported as ES modules (${error}). Their model calls are still gated.`,
    );
  }
}

const classIn = (exports: Record<string, unknown>, hook: Hook) => exports[hook.exportName ?? hook.className];

/** False, with nothing replaced, if one of the methods is missing. */
function replaceMethods(prototype: Record<string, unknown>, hook: Hook): boolean {
  const has = ([name]: [string, unknown]) => typeof prototype[name] === "function";
  if (!Object.entries(hook.methods).every(has)) return false;
  for (const [name, wrap] of Object.entries({ ...hook.methods, ...hook.methodsIfAny }).filter(has)) {
    const value = wrap(prototype[name] as never);
    Object.defineProperty(prototype, name, { value, writable: true, configurable: true });
  }
  return true;
}
