export { type Command, type Draw, type Drawn, grantFor, THIS_SERVER } from "./backend/index.ts";
export { type Location, locatePool, openPool } from "./connection/open.ts";
export { type Pool, PoolUnavailable } from "./connection/pool.ts";
export { actionsIn } from "./control/actions.ts";
export { findOpenRun, type OpenRun, openRunsIn, RunList } from "./control/open-runs.ts";
export {
  grant,
  type Order,
  ordersIn,
  place,
  resume,
  standingStops,
  stop,
  type Target,
  targetInWords,
} from "./control/orders.ts";
export { type Counter, Counters, keepMsOf, type Subjects, titleOf, windowName } from "./limits/counters.ts";
export {
  allCounters,
  countersFor,
  describeUse,
  figuresIn,
  fullestFirst,
  type LimitUse,
  topUp,
  USE_FIELDS,
  useOf,
} from "./limits/use.ts";
export { postMessage } from "./webhook.ts";
