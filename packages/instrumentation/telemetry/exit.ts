import type { Destinations } from "./export/destinations.ts";
import type { Warn } from "./export/settings.ts";
import type { HostProviders } from "./host.ts";
import { beforeFatalSignals } from "./signals.ts";
import type { Ending } from "./signatures.ts";

/** How long the host's exporters may hold up a flush or the end of the process. */
const HOST_WAIT_MS = 2000;

type Hooks = readonly ((ending: Ending) => void)[];

/** Gets the last spans out, however the process ends. */
export class Exit {
  readonly #hooks: Hooks;
  readonly #destinations: Destinations;
  readonly #providers: HostProviders;
  readonly #warn: Warn;
  #listening = false;
  #activeSinceIdle = false;

  constructor(hooks: Hooks, destinations: Destinations, providers: HostProviders, warn: Warn) {
    this.#providers = providers;
    this.#hooks = hooks;
    this.#destinations = destinations;
    this.#warn = warn;
  }

  /** Called for each span. A process that makes none gets no listeners. */
  noteActivity(): void {
    this.#activeSinceIdle = true;
    if (this.#listening) return;
    this.#listening = true;
    process.prependListener("beforeExit", () => this.#flushWhenIdle());
    process.on("exit", () => this.#finish());
    beforeFatalSignals(() => this.#finish());
  }

  /** Scripts often end with `await sdk.shutdown()` while a conversation's run is open, whose span would then be lost. */
  runHooksBeforeShutdown(provider: object & { shutdown?(): unknown }): void {
    const shutdown = provider.shutdown?.bind(provider);
    if (!shutdown) return;
    provider.shutdown = (...args) => {
      this.#runHooks("host shutdown");
      return shutdown(...args);
    };
  }

  async flush(): Promise<void> {
    let timer: NodeJS.Timeout | undefined;
    const patience = new Promise((resolve) => {
      timer = setTimeout(resolve, HOST_WAIT_MS);
    });
    await Promise.all([this.#destinations.flush(), Promise.race([this.#providers.flush(), patience])]);
    clearTimeout(timer);
  }

  #finish(): void {
    this.#runHooks("exit");
    this.#destinations.flushBlocking();
  }

  /** Exporters on this thread, the host's or ours, need the event loop, which is gone by `exit`. */
  #flushWhenIdle(): void {
    if (!this.#activeSinceIdle) return;
    const oursNeedIt = this.#destinations.needEventLoop();
    if (!(oursNeedIt || this.#providers.tracer || this.#providers.meter)) return;
    this.#runHooks("exit");
    this.#activeSinceIdle = false;
    // With no other listener to start new work, only this flush can be keeping the process alive.
    if (process.listenerCount("beforeExit") === 1) setTimeout(() => process.exit(), HOST_WAIT_MS).unref();
    void this.#providers.flush();
    if (oursNeedIt) void this.#destinations.flush();
  }

  #runHooks(ending: Ending): void {
    for (const hook of this.#hooks) {
      try {
        hook(ending);
      } catch (error) {
        this.#warn("exit hook", `could not close the open runs at exit: ${error}`);
      }
    }
  }
}
