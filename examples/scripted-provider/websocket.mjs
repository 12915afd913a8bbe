import { EventEmitter } from "node:events";
import { Readable } from "node:stream";

/**
 * Responses over WebSocket. Each `response.create` is answered and billed as the streamed POST that it stands
 * for, in order within its `stream_id`. A socket at any other path, such as Realtime's, only echoes.
 */
export const serveWebSockets = (handler) => async (upgrade, connection, head) => {
  // Loaded only when it is needed, so that the other examples run without it.
  const { WebSocketServer } = await import("ws");
  new WebSocketServer({ noServer: true }).handleUpgrade(upgrade, connection, head, (socket) => {
    const lanes = new Map();
    socket.on("error", () => {});
    socket.on("message", (data, binary) => {
      if (!/\/responses(\?|$)/.test(upgrade.url)) return socket.send(data, { binary });
      const { type, stream_id, ...body } = JSON.parse(data);
      const send = (event) => socket.send(JSON.stringify({ ...event, stream_id }));
      if (type !== "response.create")
        return send({ type: "error", status: 400, error: { message: `Unknown event type ${type}.` } });
      const request = Object.assign(Readable.from([JSON.stringify({ ...body, stream: true })]), {
        url: upgrade.url,
        headers: upgrade.headers,
      });
      const answer = () => handler(request, asResponse(socket, send));
      lanes.set(stream_id, Promise.resolve(lanes.get(stream_id)).then(answer));
    });
  });
};

/** As much of an HTTP response as the handler writes to. */
function asResponse(socket, send) {
  let status;
  const response = Object.assign(new EventEmitter(), {
    socket: { writable: true },
    writeHead(code) {
      status = code;
    },
    write(part, flushed) {
      if (status === 200) send(JSON.parse(/^data: (.*)$/m.exec(part)[1]));
      else send({ type: "error", status, ...JSON.parse(part) });
      flushed?.();
    },
    end: () => response.emit("close"),
    destroy() {
      socket.close(1011);
      response.end();
    },
  });
  return response;
}
