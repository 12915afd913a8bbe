// The ways to stand between a socket and its listeners. Each changes one socket, and no class.
import type { EventEmitter } from "node:events";
import type { ResponsesSocket } from "./responses-socket.ts";

type Open = (deliver: (text: string) => void) => ResponsesSocket;

export function textIn(data: unknown): string {
  if (typeof data === "string") return data;
  return data instanceof ArrayBuffer || data instanceof Uint8Array ? new TextDecoder().decode(data) : "";
}

/** For `ws`, which gives text as a buffer since version 8, and says beside it that it is not binary. */
export function tapEmitter(socket: EventEmitter, open: Open): ResponsesSocket {
  const emit = socket.emit.bind(socket);
  let givesStrings = !("isPaused" in socket);
  const responses = open((text) =>
    givesStrings ? emit("message", text) : emit("message", Buffer.from(text), false),
  );
  socket.emit = (event: string | symbol, ...args: unknown[]) => {
    const handOn = () => emit(event, ...args);
    if (event === "close") responses.close(handOn);
    else if (event !== "message") return handOn();
    else {
      givesStrings = typeof args[0] === "string";
      responses.receive(textIn(args[0]), handOn);
    }
    return true;
  };
  return responses;
}

/** For undici's WebSocket, which is also Node's. */
export function tapEventTarget(socket: EventTarget & { url: string }, open: Open): ResponsesSocket {
  const dispatch = socket.dispatchEvent.bind(socket);
  const { origin } = new URL(socket.url);
  const responses = open((data) => dispatch(new MessageEvent("message", { data, origin })));
  socket.dispatchEvent = (event) => {
    const handOn = () => dispatch(event);
    if (event.type === "close") responses.close(handOn);
    else if (event.type === "message") responses.receive(textIn((event as MessageEvent).data), handOn);
    else return handOn();
    return true;
  };
  return responses;
}
