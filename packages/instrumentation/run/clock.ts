import { setImmediate } from "node:timers/promises";

export interface Clock {
  /** Epoch milliseconds. They never go back. */
  now(): number;
  /** Calls back at a time, never before it. Returns a function that cancels the call. */
  at(time: number, callback: () => void, options?: { keepAlive: boolean }): () => void;
}

/** A longer delay would make Node fire the timer at once. */
const LONGEST_DELAY = 2 ** 31 - 1;

/** Taken now, so that a test's fake timers do not replace it. */
const { performance } = globalThis;

const now = (): number => performance.timeOrigin + performance.now();

export const systemClock: Clock = {
  now,
  at(time, callback, { keepAlive } = { keepAlive: true }) {
    const arm = () => {
      const armed = setTimeout(fire, Math.min(LONGEST_DELAY, Math.max(0, Math.ceil(time - now()))));
      return keepAlive ? armed : armed.unref();
    };
    const fire = () => {
      if (now() >= time) callback();
      else timer = arm();
    };
    let timer = arm();
    return () => clearTimeout(timer);
  },
};

/** Lets timers, I/O and other callers have their turn. */
export const nextTurn = (): Promise<void> => setImmediate();
