import Module from "node:module";

interface Loader {
  _cache?: Record<string, Module | undefined>;
  prototype: {
    load(this: Module, filename: string): void;
    _compile(this: Module, source: string, filename: string, ...rest: unknown[]): unknown;
  };
}

type See = (filename: string, module: Module) => void;

const loader = Module as unknown as Loader;

function seeLoaded(see: See): void {
  for (const [filename, module] of Object.entries(loader._cache ?? {}))
    if (module?.loaded) see(filename, module);
}

/** Shows `see` every CommonJS module that has loaded, and each one that loads from now on. */
export function watchCommonJs(see: See): void {
  seeLoaded(see);
  const { prototype } = loader;
  const { load } = prototype;
  prototype.load = function (filename) {
    load.call(this, filename);
    see(filename, this);
  };
}

/** Like `watchCommonJs`, but early enough that an ES module which imports one gets what `see` puts in its `exports`. */
export function watchExports(see: See): void {
  seeLoaded(see);
  const { prototype } = loader;
  // workerd has only a stub of this module.
  const compile = prototype?._compile;
  if (!compile) return;
  prototype._compile = function (source, filename, ...rest) {
    const result = compile.call(this, source, filename, ...rest);
    see(filename, this);
    return result;
  };
}

/** Adds the code that `codeFor` gives to the end of a CommonJS module as it loads. */
export function appendToCommonJs(codeFor: (filename: string) => string): void {
  const { prototype } = loader;
  const { _compile: compile } = prototype;
  prototype._compile = function (source, filename, ...rest) {
    return compile.call(this, source + codeFor(filename), filename, ...rest);
  };
}
