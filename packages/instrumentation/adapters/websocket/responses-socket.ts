import { text as textOf } from "node:stream/consumers";
import { type Body, bodyOfBytes, readableOf } from "../../gate/body.ts";
import type { HttpReply, ReadCall, Send } from "../../gate/call.ts";
import type { Gate } from "../../gate/gate.ts";
import { paymentRequired } from "../../gate/payment-required.ts";
import { countUnpriced } from "../../gate/unpriced-call.ts";
import { resumeHere } from "../../run/bind.ts";
import { budgetErrorIn } from "../../run/budget-error.ts";
import { Lane, type ServerEvent } from "./lane.ts";
import { SocketRefusal } from "./socket-refusal.ts";

/** A WebSocket of any make. */
export interface Socket {
  url: string;
  isOpen(): boolean;
  /** Gives the caller a message as if the server had sent it. */
  deliver(text: string): void;
}

interface Frame {
  type?: string;
  stream?: boolean;
  stream_id?: string;
}

const UNASKED =
  "began a response by itself, as after response.steer. It is counted as unpriced and no ceiling holds it.";

const emptyReply = (status: number): HttpReply => ({
  status,
  header: () => undefined,
  openBody: () => undefined,
});

/** Takes each `response.create` on one socket through the gate, as the streamed POST that it stands for. */
export class ResponsesSocket {
  readonly #gate: Gate;
  readonly #socket: Socket;
  readonly #url: string;
  readonly #lanes = new Map<string | undefined, Lane>();
  /** Counts a response that no request asked for, on the run that last sent a message. */
  #countUnasked: (() => void) | undefined;

  constructor(gate: Gate, socket: Socket) {
    this.#gate = gate;
    this.#socket = socket;
    this.#url = socket.url.replace(/^ws/, "http");
  }

  /** False if the message is no model call, and is the caller's to send. */
  send(text: string, transmit: (text: string) => void): boolean {
    const { runtime } = this.#gate;
    const resume = resumeHere(runtime);
    this.#countUnasked = () => resume(() => countUnpriced(runtime, this.#url, UNASKED));
    const frame = parsed<Frame>(text);
    if (frame?.type !== "response.create") return false;
    const call = this.#gate.read({
      url: this.#url,
      headers: {},
      body: JSON.stringify({ ...frame, stream: true }),
    });
    if (!call) return false;

    const { stream, stream_id: id } = frame;
    const lane = this.#lanes.get(id) ?? new Lane();
    this.#lanes.set(id, lane);
    const send: Send<HttpReply> = async ({ url, body }, signal) => {
      // The socket leads to no other endpoint.
      if (url !== call.url) return emptyReply(404);
      if (!this.#socket.isOpen()) return emptyReply(503);
      const sent = body === undefined ? text : JSON.stringify({ ...JSON.parse(body), stream });
      return lane.exchange(() => transmit(sent), signal);
    };
    void lane
      .take(() => this.#pass(call, send, id))
      .then(() => {
        if (lane.busy === 0 && this.#lanes.get(id) === lane) this.#lanes.delete(id);
      });
    return true;
  }

  /** @param handOn Gives the caller the message as it came. */
  receive(text: string, handOn: () => void): void {
    const event = parsed<ServerEvent>(text) ?? {};
    const lane = this.#lanes.get(event.stream_id);
    if (lane?.receive(text, event)) return;
    if (event.type === "response.created") this.#countUnasked?.();
    if (lane) void lane.handedOn.then(() => asEvent(handOn));
    else handOn();
  }

  /** @param handOn Tells the caller that the socket has closed, which must come after its last messages. */
  close(handOn: () => void): void {
    const lanes = [...this.#lanes.values()];
    for (const lane of lanes) lane.close();
    if (lanes.length === 0) handOn();
    else void Promise.all(lanes.map((lane) => lane.handedOn)).then(() => asEvent(handOn));
  }

  async #pass(call: ReadCall, send: Send<HttpReply>, id: string | undefined): Promise<void> {
    const deliver = (text: string) => asEvent(() => this.#socket.deliver(text));
    const deliverOwn = (event: object) => deliver(JSON.stringify({ ...event, stream_id: id }));
    try {
      const outcome = await this.#gate.pass(call, send);
      if (outcome.type === "answer")
        return await eachEvent(bodyOfBytes(outcome.body), (text) => deliverOwn(JSON.parse(text)));
      const { reply, body = reply.openBody() } = outcome;
      if (body && reply.status === 200) await eachEvent(body, deliver);
      else if (body) deliver(await textOf(readableOf(body)));
    } catch (error) {
      // Any other failure is the socket's own, which tells the caller itself.
      const refusal = budgetErrorIn(error);
      if (!refusal) return;
      const run = this.#gate.runtime.runOf();
      if (run) run.feature(SocketRefusal).latest = refusal;
      const { status, body } = paymentRequired(refusal);
      deliverOwn({ ...JSON.parse(body), status });
    }
  }
}

async function eachEvent(body: Body, see: (data: string) => void): Promise<void> {
  const decoder = new TextDecoder();
  let rest = "";
  for (let chunk = await body.read(); chunk; chunk = await body.read()) {
    const lines = (rest + decoder.decode(chunk, { stream: true })).split("\n");
    rest = lines.pop() as string;
    for (const line of lines) if (line.startsWith("data: ")) see(line.slice("data: ".length));
  }
}

/** What a listener throws is uncaught, as it would be without us, and does not fail the call. */
function asEvent(emit: () => void): void {
  try {
    emit();
  } catch (error) {
    queueMicrotask(() => {
      throw error;
    });
  }
}

function parsed<T>(text: string): T | undefined {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
