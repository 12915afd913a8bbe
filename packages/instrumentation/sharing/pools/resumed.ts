import {
  Account,
  CEILING_NAMES,
  type Ceilings,
  DIMENSIONS,
  limitOf,
  limitOn,
  type Policy,
} from "../../../core/index.ts";
import { DrawnAccount, type DrawnOptions } from "./drawn-account.ts";

/** How long Redis remembers a run's id after its last step. */
const KEEP_MS = 7 * 24 * 3_600_000;

/** Without Redis, the ids used longest ago are forgotten past this many budgets. */
const MAX_REMEMBERED = 20_000;

/** The budgets that runs with the same `id` share. */
export class ResumedBudgets {
  readonly #drawn: (options: DrawnOptions) => DrawnAccount;
  readonly #remembered = new Map<string, Account>();

  constructor(drawn: (options: DrawnOptions) => DrawnAccount) {
    this.#drawn = drawn;
  }

  /** The ceilings of every run with this id, as pools. `release` gives back what the run drew and left. */
  open({ pool }: Policy, id: string, ceilings: Ceilings) {
    const remembered = this.#remembered;
    const { url } = pool;
    const limit = limitOf(ceilings);
    const accounts = DIMENSIONS.filter((each) => limit[each] !== Infinity).map((dimension) => {
      const name = CEILING_NAMES[dimension];
      const key = `run:${name}:${id}`;
      if (url !== undefined) {
        const title = `the ${name} ceiling that runs with this id share`;
        return this.#drawn({
          pool: { key, limit: limit[dimension], keepMs: KEEP_MS },
          dimension,
          name,
          title,
          settings: { ...pool, url },
        });
      }
      const account = remembered.get(key) ?? new Account({ role: "pool", limit: limitOn(dimension, 0) });
      account.limit[dimension] = limit[dimension];
      remembered.delete(key);
      remembered.set(key, account);
      if (remembered.size > MAX_REMEMBERED) remembered.delete(remembered.keys().next().value as string);
      return account;
    });
    const drawn = accounts.filter((account) => account instanceof DrawnAccount);
    const release = () =>
      Promise.all(drawn.map((account) => account.giveBack().then(() => account.retire())));
    return { accounts, release };
  }
}
