import type { EventEmitter } from "node:events";
import { constants } from "node:os";

const SIGNALS = ["SIGINT", "SIGTERM"] as const;

type Signal = (typeof SIGNALS)[number];

/**
 * Calls `finish` just before a signal ends the process.
 *
 * Any listener stops a signal from doing that, and programs count the listeners to decide who will. So ours
 * stands in for the default action: it listens only while nobody else does, and is not counted.
 */
export function beforeFatalSignals(finish: () => void): void {
  const events: EventEmitter = process;
  const isAlone = (signal: Signal) => events.rawListeners(signal).every((each) => each === standIn);
  let moving = false;

  function standIn(signal: Signal, number?: number): void {
    // One that comes with no number is a `process.emit`, which ends no process.
    if (number === undefined || !isAlone(signal)) return;
    listen(signal, false);
    process.kill(process.pid, signal);
  }

  function listen(signal: Signal, wanted: boolean): void {
    moving = true;
    events.off(signal, standIn);
    if (wanted) events.on(signal, standIn);
    moving = false;
  }

  function onListenersChange(event: unknown): void {
    const signal = SIGNALS.find((name) => name === event);
    // By then the change is complete, and no signal can have been delivered.
    if (signal && !moving) process.nextTick(() => listen(signal, isAlone(signal)));
  }

  for (const signal of SIGNALS) listen(signal, isAlone(signal));
  events.on("newListener", onListenersChange).on("removeListener", onListenersChange);
  hideListener(events, standIn);

  // A process that signals itself, as many do after cleaning up, ends inside this call.
  const kill = process.kill.bind(process);
  process.kill = (pid, sent = "SIGTERM") => {
    const signal = SIGNALS.find((name) => sent === name || sent === constants.signals[name]);
    const reachesUs = pid === 0 || Math.abs(pid) === process.pid;
    if (signal && reachesUs && isAlone(signal)) {
      listen(signal, false);
      finish();
    }
    return kill(pid, sent);
  };
}

function hideListener(events: EventEmitter, hidden: unknown): void {
  const listeners = events.listeners.bind(events);
  const listenerCount = events.listenerCount.bind(events);
  events.listeners = (event) => listeners(event).filter((each) => each !== hidden);
  events.listenerCount = (event, listener) =>
    listenerCount(event, listener) - (!listener && listeners(event).some((each) => each === hidden) ? 1 : 0);
}
