import type { IncomingMessage } from "node:http";
import { PoolUnavailable } from "../../pool/index.ts";
import { log } from "../log.ts";
import { tokenCheck } from "../receive/index.ts";
import { ACTIONS, BadAction } from "./actions.ts";
import type { SharedPool } from "./shared-pool.ts";
import { controlView, pausedView, runControlView } from "./views.ts";

const PATH = "/api/control";
/** A browser adds no header of this kind by itself, and lets no other site add it without asking us first. */
const TOKEN_HEADER = "x-runledger-admin-token";

interface Outcome {
  status: number;
  value: unknown;
}

const answered = (value: unknown): Outcome => ({ status: 200, value });
const refused = (status: number, error: string): Outcome => ({ status, value: { error } });

/** The part of the page's API that reads the pool and, given the admin token, acts on it. Undefined for other paths. */
export function createControlApi(shared: SharedPool, adminToken: string | undefined) {
  const canAct = adminToken !== undefined;
  const hasToken = tokenCheck(adminToken);

  async function answer(request: IncomingMessage, name: string, query: URLSearchParams): Promise<Outcome> {
    const { method, headers, socket } = request;
    if (name === "") return answered(await controlView(shared, query.get("find") ?? "", canAct));
    if (name === "run") return answered(await runControlView(shared.get(), query.get("run") ?? "", canAct));
    if (name === "paused") return answered(await pausedView(shared.get()));
    const act = ACTIONS.get(name);
    if (!act)
      return refused(404, `There is no such action. The actions are ${[...ACTIONS.keys()].join(", ")}.`);
    if (method !== "POST") return refused(405, "An action is a POST.");
    if (!canAct)
      return refused(403, "Actions are off. Start `runledger serve` with `RUNLEDGER_ADMIN_TOKEN` set.");
    if ((headers["sec-fetch-site"] ?? "same-origin") !== "same-origin")
      return refused(403, "Another site cannot act here.");
    if (!hasToken(`Bearer ${headers[TOKEN_HEADER] ?? ""}`))
      return refused(403, "That is not the admin token.");
    const pool = shared.get();
    if (!pool)
      return refused(409, "The policy has no `limits`, `control` or `atCeiling: ask`, so there is no pool.");
    const origin = `page from ${socket.remoteAddress}`;
    await act({ shared, pool, query, origin });
    log.info("an operator acted", { action: name, query: query.toString(), origin });
    return answered({});
  }

  return (request: IncomingMessage, path: string, search: string): Promise<Outcome> | undefined => {
    if (path !== PATH && !path.startsWith(`${PATH}/`)) return undefined;
    return answer(request, path.slice(PATH.length + 1), new URLSearchParams(search)).catch((error) => {
      if (error instanceof BadAction) return refused(400, error.message);
      if (error instanceof PoolUnavailable) return refused(503, error.message);
      throw error;
    });
  };
}
