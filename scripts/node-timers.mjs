// Takes the place of the global timers in the agent side's bundles. Those of workerd and jsdom have no `unref`.
export { clearInterval, clearTimeout, setInterval, setTimeout } from "node:timers";
