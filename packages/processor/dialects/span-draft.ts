import { EVENT_PREFIX, type RunEvent } from "../../core/index.ts";
import { NO_SPAN } from "../binary/index.ts";
import { Attributes } from "./attributes.ts";
import { FIELD } from "./fields.ts";
import { DIALECTS } from "./keys.ts";
import { type Labels, NO_LABELS } from "./labels.ts";
import { readCall } from "./read-call.ts";
import { gistOfModelSpan, gistOfToolSpan, statedGist } from "./read-gist.ts";
import { readReport } from "./read-report.ts";
import { hasUsage } from "./read-tokens.ts";
import { type Call, type Origin, type Role, RUNLEDGER, type Span } from "./span.ts";

/** As many as an OpenTelemetry SDK keeps on a span by default. */
const MAX_EVENTS = 128;
const SERVER = 2;
const CONSUMER = 5;
/** Of OTLP's span flags: whether it is known if the parent is remote, and whether it is. */
const REMOTE_KNOWN = 0x100;
const REMOTE = 0x200;
/** Google's ADK adds a span under this tool name that repeats a turn's parallel calls. */
const MERGED_TOOLS = "(merged tools)";

const COMPLETIONS = DIALECTS.flatMap(({ complete }) => complete ?? []);

/** The span being read, in whatever encoding. A reader fills it, takes the `Span` and clears it. */
export class SpanDraft extends Attributes {
  /** Lower-case hex; "" when missing or invalid. */
  traceId = "";
  id = NO_SPAN;
  parentId = NO_SPAN;
  name = "";
  /** As OTLP numbers them. */
  kind = 0;
  flags = 0;
  startNanos = 0;
  endNanos = 0;
  failed = false;
  private events: RunEvent[] | undefined;
  private lastLabels = NO_LABELS;

  override clear(): void {
    super.clear();
    this.traceId = this.name = "";
    this.id = this.parentId = NO_SPAN;
    this.kind = this.flags = this.startNanos = this.endNanos = 0;
    this.failed = false;
    this.events = undefined;
  }

  addEvent(name: string, nanos: number): void {
    if (!name.startsWith(EVENT_PREFIX) || this.events?.length === MAX_EVENTS) return;
    this.events ??= [];
    this.events.push({ name: name.slice(EVENT_PREFIX.length), atMs: toMs(nanos) });
  }

  /** Takes the attributes read so far as those of a resource. */
  toOrigin(): Origin {
    const service = this.text(FIELD.service);
    return { service, serviceVersion: this.text(FIELD.serviceVersion), scope: "", labels: this.labels("") };
  }

  /** Undefined for a span that has no part in any run. */
  toSpan(origin: Origin): Span | undefined {
    if (this.role === "ignored") return undefined;
    if (this.dialect !== RUNLEDGER) for (const complete of COMPLETIONS) complete(this, this.name);
    const role = this.finalRole();
    const start = toMs(this.startNanos || this.endNanos);
    const isStep = role === "model" || role === "tool" || role === "lease";
    const repeatsUsage = (role === "agent" || role === "chain") && this.role !== "wrapper" && this.hasSpend();
    const reports = role === "run" || this.has(FIELD.success) || this.has(FIELD.ceilingUsd);
    const failed = this.failed || this.has(FIELD.errorType);
    return {
      traceId: this.text(FIELD.rootTraceId) || this.traceId,
      id: this.id,
      parentId: this.parentId,
      localParent: (this.flags & (REMOTE_KNOWN | REMOTE)) === REMOTE_KNOWN,
      role,
      dialect: this.dialect,
      name: this.nameAs(role),
      start,
      end: Math.max(start, toMs(this.endNanos)),
      outcome: this.has(FIELD.refused) ? "refused" : failed ? "error" : "ok",
      origin,
      labels: this.labels(isStep ? "" : this.text(FIELD.requestModel) || this.text(FIELD.bareModel)),
      runId: this.spanId(role === "run" ? FIELD.parentRunId : FIELD.runId),
      rootId: this.spanId(FIELD.rootId),
      call:
        isStep || repeatsUsage
          ? readCall(this, role === "tool" ? this.traceId : "", origin.scope, this.gistAs(role, failed))
          : undefined,
      report: reports ? readReport(this, this.events ?? []) : undefined,
    };
  }

  /** Our model call may be made under a span of another trace that records the same call. This tells that trace. */
  crossReferenceOf(span: Span): Span | undefined {
    const traceId = this.text(FIELD.callerTraceId);
    if (!traceId || span.role !== "model") return undefined;
    return { ...span, role: "crossReference", traceId, parentId: this.spanId(FIELD.callerSpanId) };
  }

  private finalRole(): Role {
    const { role } = this;
    if (role === "wrapper") return "chain";
    if (role === "embedding") return "model";
    if (role === "retriever") return "tool";
    if (role === "tool" && this.text(FIELD.toolName) === MERGED_TOOLS) return "plain";
    if (role && role !== "ignored") return role;
    // No dialect knows the span, so its role is inferred from what it names and counts.
    const named = this.has(FIELD.requestModel) || this.has(FIELD.responseModel);
    if (named && (hasUsage(this) || this.has(FIELD.provider))) return "model";
    if (hasUsage(this)) return "chain";
    if (this.has(FIELD.toolPriceUsd) || (this.has(FIELD.toolName) && !this.has(FIELD.agentName)))
      return "tool";
    if (this.has(FIELD.costUsd)) return "chain";
    return this.kind === SERVER || this.kind === CONSUMER ? "request" : "plain";
  }

  private gistAs(role: Role, failed: boolean): Call["gist"] {
    if (this.dialect === RUNLEDGER) return statedGist(this);
    if (role === "tool") return gistOfToolSpan(this, this.traceId, failed);
    const answered = role === "model" && this.role !== "embedding" && !failed;
    return answered ? gistOfModelSpan(this, this.traceId) : undefined;
  }

  private hasSpend(): boolean {
    return hasUsage(this) || this.has(FIELD.costUsd);
  }

  private nameAs(role: Role): string {
    if (role === "model") return this.text(FIELD.responseModel) || this.text(FIELD.requestModel) || this.name;
    if (role === "tool") return this.text(FIELD.toolName) || withoutPrefix(this.name, "execute_tool ");
    if (role === "agent") return this.text(FIELD.agentName) || withoutPrefix(this.name, "invoke_agent ");
    if (role === "lease") return withoutPrefix(this.name, "lease ");
    if (role === "run") return this.text(FIELD.agentName) || this.text(FIELD.taskClass) || this.name;
    // A chain's span name says what kind of step it is, not what the task is.
    return role === "chain" ? this.text(FIELD.agentName) : this.name;
  }

  /** Neighbouring spans mostly have equal labels, and then share one object. */
  private labels(model: string): Labels {
    const taskClass = this.text(FIELD.taskClass);
    const taskId = this.text(FIELD.taskId);
    const jobId = this.text(FIELD.jobId);
    const tenant = this.text(FIELD.tenant);
    const user = this.text(FIELD.user);
    const entryPoint = this.text(FIELD.entryPoint);
    const route = this.text(FIELD.route);
    const method = this.kind === SERVER ? this.text(FIELD.method) : "";
    const node = this.text(FIELD.node);
    if (!(taskClass || taskId || jobId || tenant || user || entryPoint || route || method || node || model))
      return NO_LABELS;
    const rootClass = this.text(FIELD.rootClass);
    const last = this.lastLabels;
    const sameRun = taskClass === last.taskClass && tenant === last.tenant && user === last.user;
    const samePlace = entryPoint === last.entryPoint && route === last.route && method === last.method;
    const sameIds = taskId === last.taskId && jobId === last.jobId && rootClass === last.rootClass;
    if (!sameRun || !samePlace || !sameIds || node !== last.node || model !== last.model) {
      this.lastLabels = {
        taskClass,
        rootClass,
        taskId,
        jobId,
        tenant,
        user,
        entryPoint,
        route,
        method,
        node,
        model,
      };
    }
    return this.lastLabels;
  }
}

/** To the microsecond, which is all that Jaeger keeps and about all that a double holds. */
const toMs = (nanos: number): number => Math.round(nanos / 1000) / 1000;

const withoutPrefix = (text: string, prefix: string): string =>
  text.startsWith(prefix) ? text.slice(prefix.length) : text;
