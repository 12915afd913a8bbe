import { formatFor, type ModelRequest } from "../formats/index.ts";
import { budgetErrorIn } from "../run/budget-error.ts";
import type { Runtime } from "../run/runtime.ts";
import { admitModelCalls } from "./admit.ts";
import { BackgroundReplies } from "./background.ts";
import type { Body } from "./body.ts";
import type {
  Admit,
  AdmittedCall,
  CallEnding,
  HttpCall,
  HttpReply,
  Interceptor,
  Outcome,
  ReadCall,
  Send,
} from "./call.ts";
import { readWhole } from "./chunk-queue.ts";
import { InputCounter } from "./count-input.ts";
import { detachable } from "./detachable.ts";
import { failureOf, replyIn } from "./failure.ts";
import { RejectedChanges, rejectsModel } from "./rejected-changes.ts";
import { relay } from "./relay.ts";
import { sendAdmitted } from "./send.ts";
import { Sending } from "./sending.ts";

interface GateWiring {
  /** Outermost first. */
  interceptors?: readonly Interceptor[];
  /** The provider's own address, for a URL that only leads to it. */
  directUrl?: ((url: string) => string) | undefined;
}

const pathOf = (url: string): string => URL.parse(url)?.pathname ?? "";

/** Whether a POST to this address can be a model call. Only its body can tell for sure. */
export const mayBeModelCall = (url: string): boolean => formatFor(pathOf(url)) !== undefined;

const isSuccess = ({ status }: HttpReply): boolean => status >= 200 && status < 300;

const successBody = (reply: HttpReply) => (isSuccess(reply) ? reply.openBody() : undefined);

/** Takes one model call from its request to its reply: price, admit, send, settle. */
export class Gate {
  readonly runtime: Runtime;
  /** Prices a call and holds its worst case, as a step of the run that the calling code is in. */
  readonly admit: Admit;
  readonly sending = new Sending();
  readonly #directUrl: GateWiring["directUrl"];
  readonly #rejected = new RejectedChanges();
  readonly #background = new BackgroundReplies();
  readonly #counter: InputCounter;

  constructor(runtime: Runtime, { interceptors = [], directUrl }: GateWiring = {}) {
    this.runtime = runtime;
    this.admit = interceptors.reduceRight((next, intercept) => intercept(next), admitModelCalls(runtime));
    this.#directUrl = directUrl;
    this.#counter = new InputCounter(runtime.clock);
  }

  /**
   * Undefined if it is no model call, and is the adapter's to send as it is. A POST whose path and body look like a
   * model call is taken for one, whatever its host.
   */
  read(call: HttpCall): ReadCall | undefined {
    const { headers, body } = call;
    const url = this.#directUrl?.(call.url) ?? call.url;
    const request = this.runtime.warnings.guarded("reading a request", () => {
      const read = formatFor(pathOf(url))?.read({ url, body, header: (name) => headers[name] });
      return read?.onlyIfPriced && !this.#pays(read) ? undefined : read;
    });
    if (!request) return undefined;
    const signed = headers.authorization?.startsWith("AWS4-") ?? false;
    return { ...call, url, request, signed, keepModel: this.#rejected.at(url, request.model).has("model") };
  }

  /**
   * Resolves when the reply's headers have come. The call is settled before the last of its body is read.
   *
   * @throws BudgetExceededError if the call is refused or cut off.
   */
  async pass<R extends HttpReply>(call: ReadCall, send: Send<R>): Promise<Outcome<R>> {
    const tracked = this.#tracked(send);
    let counted: Promise<number | undefined> | undefined;
    const countInput = () => (counted ??= this.#counter.count(call, tracked));
    const admitted = await this.admit({ ...call, countInput });
    if (admitted.type === "answer") return { type: "answer", ...call.request.answer(admitted.text) };

    const sent = await this.#send(call, admitted, tracked);
    const { reply, body, changed = false } = sent;
    const source = successBody(reply);
    if (source) {
      const relayed = await this.#relay(call, admitted, reply, source);
      if (!relayed) return this.pass({ ...call, insists: true }, send);
      return { type: "reply", reply, resized: changed && call.request.stream, ...relayed };
    }

    const { status } = reply;
    const moveRejected = rejectsModel(status) && admitted.edits.model !== undefined;
    const ofCap = sent.ofCap && !moveRejected;
    // A success whose body cannot be read was billed all the same.
    const refused = await admitted.settle(
      isSuccess(reply) ? { type: "ended", reply: undefined } : { type: "status", status, ofCap },
    );
    if (moveRejected) return this.#passUnmoved(call, send);
    if (refused) throw refused;
    return { type: "reply", reply, body, withheld: false, resized: false };
  }

  /**
   * For a request that fetches a background reply whose cost is still unknown: what passes its answer on, and
   * books the reply if that finds it finished.
   */
  following(method: string, url: string, signal: AbortSignal | undefined) {
    const fetching = this.#background.fetchedBy(method, url, signal);
    if (!fetching) return undefined;
    return <R extends HttpReply>(reply: R): Extract<Outcome<R>, { type: "reply" }> => {
      const source = successBody(reply);
      const body =
        source && relay({ ...fetching, signal, reply, source, warnings: this.runtime.warnings }).body;
      return { type: "reply", reply, body, withheld: false, resized: false };
    };
  }

  /** Whether a request with this path has passed the gate and is being sent. */
  isSending(path: string): boolean {
    return this.sending.here || this.sending.to(path) > 0;
  }

  /** Whether this request's model has a price, and it is not the work of a tool that has a price of its own. */
  #pays({ model, provider }: ModelRequest): boolean {
    const { scope, clock } = this.runtime;
    const { prices } = scope.run?.policy ?? this.runtime.policy;
    return !scope.tool?.priced && prices.find({ model, provider, at: clock.now() }) !== undefined;
  }

  async #send<R extends HttpReply>(call: ReadCall, admitted: AdmittedCall, send: Send<R>) {
    const { warnings } = this.runtime;
    const stream = call.request.stream ? detachable(admitted.signal) : undefined;
    const { signal } = stream ?? admitted;
    try {
      const sent = await sendAdmitted({ call, admitted, send, signal, rejected: this.#rejected, warnings });
      // From here the relay decides when to hang up, since a stream's usage may be worth a moment's wait.
      if (isSuccess(sent.reply)) stream?.detach();
      return sent;
    } catch (error) {
      await admitted.settle(failureOf(error));
      throw budgetErrorIn(admitted.signal?.reason) ?? error;
    }
  }

  /** Undefined if the reply was discarded, for having more tool calls than its plan allows. */
  async #relay({ request, signal }: ReadCall, admitted: AdmittedCall, reply: HttpReply, source: Body) {
    const { warnings } = this.runtime;
    let discarded = false;
    const onEnd = (ending: CallEnding) => {
      discarded ||= ending.type === "ended" && ending.discarded === true;
      const pending = replyIn(ending)?.pending;
      if (pending) this.#background.expect(pending, admitted);
    };
    const relayed = relay({ request, admitted, signal, reply, source, warnings, onEnd });
    if (admitted.mostToolCalls !== undefined) relayed.body = await readWhole(relayed.body, signal);
    return discarded ? undefined : relayed;
  }

  /** The model that we moved the call to has rejected it. Its own model needs another hold. */
  async #passUnmoved<R extends HttpReply>(call: ReadCall, send: Send<R>): Promise<Outcome<R>> {
    const outcome = await this.pass({ ...call, keepModel: true }, send);
    if (outcome.type === "reply" && isSuccess(outcome.reply))
      this.#rejected.remember(call.url, call.request.model, ["model"]);
    return outcome;
  }

  /** Marks each request as ours while it is being sent. */
  #tracked<R extends HttpReply>(send: Send<R>): Send<R> {
    return (changes, signal) => this.sending.during(pathOf(changes.url), () => send(changes, signal));
  }
}
