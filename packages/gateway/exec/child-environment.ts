import { addressAtGate, type ExecLink, LOOPBACK } from "../../instrumentation/internal.ts";

type Environment = Record<string, string | undefined>;

const PRELOAD = new URL("./preload.js", import.meta.url).href;

/** The command's environment: providers lead to the gate, and Node loads Runledger. */
export function childEnvironment(env: Environment, providers: Map<string, URL>, link: ExecLink): Environment {
  const changed: Environment = {
    ...env,
    // `exec` has taken up any lease that it was started with.
    RUNLEDGER_LEASE: undefined,
    RUNLEDGER_EXEC: JSON.stringify(link),
    // A Node older than 18.18 rejects this option, and must be started as `env -u NODE_OPTIONS node`.
    NODE_OPTIONS: `--import=${PRELOAD} ${env.NODE_OPTIONS ?? ""}`.trim(),
  };
  for (const [name, provider] of providers) changed[name] = addressAtGate(provider, link);
  // A proxy could not reach the gate, and would be sent the API key in the clear.
  if (Object.keys(env).some((name) => /^(https?|all)_proxy$/i.test(name))) {
    for (const name of ["NO_PROXY", "no_proxy"]) {
      const hosts = env[name] || env.NO_PROXY || env.no_proxy;
      changed[name] = hosts === "*" ? hosts : [hosts, LOOPBACK].filter(Boolean).join();
    }
  }
  return changed;
}
