import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Command, Reply } from "../../backend/index.ts";
import type { RedisSettings } from "../messages.ts";
import { type Connection, connect } from "./connect.ts";
import { execute } from "./execute.ts";

/** A connection that gives no reply for this long is replaced. */
const SILENT_MS = 2000;
const LOOK_MS = 250;
const RECONNECT_MS = 250;
/** After Redis has lost its data, processes get this long to state their parts again before any draws more. */
const RESTORE_MS = 1500;
/** A record with a random id. Another id after a reconnection shows that Redis has lost its data. */
const MARK = { type: "claim", key: "pool", field: "id", keepMs: 3650 * 86_400_000 } as const;

/** Errors that are about the command or the user, which a new connection would not mend. */
const isFinal = (error: unknown) => /NOPERM|WRONGTYPE|OOM /.test(String(error));

/** Keeps a working connection to Redis, through restarts and failovers. */
export class Session {
  readonly #settings: RedisSettings;
  readonly #onReconnect: () => void;
  #connection: Promise<Connection> | undefined;
  #dataId: string | undefined;
  #drawsFrom = 0;
  #replies = 0;

  constructor(settings: RedisSettings, onReconnect: () => void) {
    this.#settings = settings;
    this.#onReconnect = onReconnect;
  }

  /** Tries once more on a new connection: the old one may be to a replica now, or closed while we were frozen. */
  async run(command: Command, retries = 1): Promise<Reply> {
    const connecting = this.#connected();
    const connection = await connecting;
    const restoring = this.#drawsFrom - performance.now();
    if (restoring > 0 && command.type === "draw" && command.want > 0) await sleep(restoring);
    try {
      return await this.#unlessSilent(execute(connection, command));
    } catch (error) {
      if (isFinal(error)) throw error;
      this.#drop(connecting);
      if (retries === 0) throw error;
      return this.run(command, retries - 1);
    }
  }

  #connected(): Promise<Connection> {
    if (this.#connection) return this.#connection;
    const connecting: Promise<Connection> = this.#connect(() => this.#drop(connecting));
    connecting.catch(() => this.#drop(connecting));
    this.#connection = connecting;
    return connecting;
  }

  async #connect(onLost: () => void): Promise<Connection> {
    const closers: (() => unknown)[] = [];
    const close = () => {
      for (const closer of closers.splice(0))
        Promise.resolve()
          .then(closer)
          .catch(() => {});
    };
    const opening = connect(this.#settings, closers, onLost).then(async (opened) => {
      const connection = this.#listenedTo({ ...opened, close });
      await execute(connection, { ...MARK, value: randomUUID() });
      const mark = await execute(connection, { type: "read", key: MARK.key });
      return { connection, id: Object(mark).id as string };
    });
    try {
      const { connection, id } = await this.#unlessSilent(opening);
      const before = this.#dataId;
      this.#dataId = id;
      if (before !== undefined && before !== id) this.#drawsFrom = performance.now() + RESTORE_MS;
      if (before !== undefined) this.#onReconnect();
      return connection;
    } catch (error) {
      close();
      opening.then(close, close);
      throw error;
    }
  }

  #listenedTo(connection: Connection): Connection {
    const heard = () => this.#replies++;
    return {
      ...connection,
      send: <T>(key: string, args: string[]) => connection.send<T>(key, args).finally(heard),
    };
  }

  #drop(connecting: Promise<Connection>): void {
    if (this.#connection !== connecting) return;
    this.#connection = undefined;
    connecting.then((connection) => connection.close()).catch(() => {});
    // An idle process too has its parts to state again.
    if (this.#dataId !== undefined) setTimeout(() => this.#connected(), RECONNECT_MS);
  }

  /** A long queue is no fault while replies keep coming, nor is time in which this thread did not run. */
  #unlessSilent<T>(work: Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      let [replies, silentMs] = [this.#replies, 0];
      const timer = setInterval(() => {
        silentMs = replies === this.#replies ? silentMs + LOOK_MS : 0;
        replies = this.#replies;
        if (silentMs < SILENT_MS) return;
        clearInterval(timer);
        reject(new Error(`it did not answer in ${SILENT_MS} ms`));
      }, LOOK_MS);
      work.then(resolve, reject).finally(() => clearInterval(timer));
    });
  }
}
