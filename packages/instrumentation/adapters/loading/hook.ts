/** Replaces methods of one class of a package, in each copy of it that the process loads. */
export interface Hook {
  package: string;
  /** The module that has the class, inside the package, for each module system that Node loads it in. */
  files: { esm?: string; cjs: string };
  /** The name in the module's own scope. */
  className: string;
  /** The name that it is exported under, if that is another. */
  exportName?: string;
  /** The module only passes the class on, from one whose name changes with each release. */
  reexported?: boolean;
  /** Each is given the method that it replaces. */
  methods: Record<string, (original: never) => unknown>;
  /** Those that only some versions have. */
  methodsIfAny?: Hook["methods"];
}

/** Replaces functions of a package in their module's own scope, where its classes find them too. */
export interface FunctionHook {
  package: string;
  files: { esm: string; cjs: string };
  /** The major versions that it is for. Later ones need no such hook. */
  majors: { first: number; last: number };
  functions: Record<string, (original: never) => unknown>;
}

/** Changes what a CommonJS package exports, in each copy of it that the process loads. */
export interface ExportsHook {
  package: string;
  /** Its entry points, inside the package. */
  files: readonly string[];
  /** Changes the exports in place, or gives what is to take their place. */
  patch(exports: never): unknown;
}
