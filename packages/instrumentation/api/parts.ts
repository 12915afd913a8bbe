import type { Runtime } from "../run/runtime.ts";
import type { Control } from "../sharing/control/control.ts";
import type { Leases } from "../sharing/leases/leases.ts";
import type { Pools } from "../sharing/pools/pools.ts";

/** What the public functions work with. */
export interface Parts {
  runtime: Runtime;
  pools: Pools;
  control: Control;
  leases: Leases;
}
