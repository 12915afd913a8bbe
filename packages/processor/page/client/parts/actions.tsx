import { useState } from "preact/hooks";
import type { OpenRun } from "../../../../pool/index.ts";
import { apiUrl, refreshViews } from "../api.ts";
import type { Target } from "../location.tsx";
import { Sentence } from "./layout.tsx";

/** Kept for this tab alone, and gone when it closes. */
const TOKEN = "runledger admin token";

async function send(action: string, target: Target, token: string): Promise<void> {
  const headers = { "x-runledger-admin-token": token };
  const response = await fetch(apiUrl(`control/${action}`, target), { method: "POST", headers });
  if (response.status === 403) sessionStorage.removeItem(TOKEN);
  else sessionStorage.setItem(TOKEN, token);
  if (response.ok) return;
  const answer = await response.json().catch(() => ({}));
  throw new Error(answer.error ?? `The answer was ${response.status}.`);
}

interface ActionProps {
  label: string;
  action: string;
  target: Target;
  /** It takes an amount. */
  withUsd?: boolean;
}

/** A button that opens a small form, so that one stray click does nothing. */
export function Action({ label, action, target, withUsd }: ActionProps) {
  const [state, setState] = useState<"closed" | "open" | "sending" | "done">("closed");
  const [error, setError] = useState<string>();

  async function submit(event: SubmitEvent) {
    event.preventDefault();
    const form = new FormData(event.currentTarget as HTMLFormElement);
    const token = form.get("token")?.toString().trim() ?? sessionStorage.getItem(TOKEN) ?? "";
    setState("sending");
    try {
      await send(action, { ...target, usd: form.get("usd")?.toString() }, token);
      setError(undefined);
      setState("done");
      refreshViews();
    } catch (failure) {
      setError((failure as Error).message);
      setState("open");
    }
  }

  if (state === "closed" || state === "done") {
    return (
      <span class="action">
        <button type="button" onClick={() => setState("open")}>
          {label}
        </button>
        <span role="status">{state === "done" && "Done."}</span>
      </span>
    );
  }
  return (
    <form class="action" onSubmit={submit}>
      {withUsd && (
        <input name="usd" aria-label="US dollars" placeholder="USD" inputMode="decimal" size={6} required />
      )}
      {sessionStorage.getItem(TOKEN) === null && (
        <input
          name="token"
          type="password"
          aria-label="Admin token"
          placeholder="Admin token"
          size={12}
          required
        />
      )}
      <button type="submit" disabled={state === "sending"}>
        Confirm {label.toLowerCase()}
      </button>
      <button type="button" onClick={() => setState("closed")}>
        Cancel
      </button>
      {error && (
        <span role="alert">
          <Sentence text={error} />
        </span>
      )}
    </form>
  );
}

export const RunActions = ({ runId, ceilingUsd }: OpenRun) => (
  <div class="action">
    {ceilingUsd !== undefined && (
      <Action key={`grant ${runId}`} label="Grant" action="grant" target={{ run: runId }} withUsd />
    )}
    <Action key={`stop ${runId}`} label="Stop" action="stop" target={{ run: runId }} />
  </div>
);

export const ActionsAreOff = () => (
  <span class="muted">
    Set <code>RUNLEDGER_ADMIN_TOKEN</code> to stop, grant and top up here.
  </span>
);
