import {
  cachesSettings,
  capKeeping,
  LEAST_THINKING_CAP,
  type ModelTraits,
  traitsOf,
} from "../../../core/index.ts";
import type { Edits, ModelRequest, Rewritten } from "../contract/wire-format.ts";
import { combine, type Patch, patched } from "../json/patch.ts";
import { attachmentTokens } from "./attachment-tokens.ts";
import { JsonRequest } from "./json-request.ts";
import { ROOM_TO_THINK } from "./thinking.ts";

export type Moved = Pick<Rewritten, "url" | "headers"> & {
  patch?: Patch;
  /** Whether it reasons there, if that is not as the model does by default. */
  reasons?: boolean;
};

/** What all formats share in changing a request: which edits are made, and in what order. */
export abstract class EditableRequest extends JsonRequest implements ModelRequest {
  /** The lowest cap that the provider accepts, whatever the thinking budget. */
  protected leastCap = 1;
  /** Claude's, which the cap must be above. */
  protected thinkingBudget: number | undefined;

  // Each edit gives its patch, or undefined where the provider would reject it.
  protected abstract moveTo(model: string): Moved | undefined;
  protected abstract capAt(tokens: number, model: ModelTraits, otherName: boolean): Patch | undefined;
  protected abstract finalWords(): Patch | undefined;
  protected abstract toolsOff(): Patch | undefined;
  protected abstract keepTools(names: readonly string[], keepCache: boolean): Patch | undefined;

  protected oneTool(_model: ModelTraits): Patch | undefined {
    return undefined;
  }

  protected logprobs(_model: ModelTraits): Patch | undefined {
    return undefined;
  }

  protected askForUsage(_wanted: boolean): Patch | undefined {
    return undefined;
  }

  get leastOutputTokens(): number {
    return Math.max(this.leastCap, this.thinkingBudget ? LEAST_THINKING_CAP : 0);
  }

  get thinkingCap(): number | undefined {
    return this.thinkingBudget && capKeeping(this.thinkingBudget, this.maxOutputTokens);
  }

  get cachesSettings(): boolean {
    return cachesSettings(this.model);
  }

  on(model: string): { reasons: boolean } | undefined {
    const moved = this.moveIfSound(model);
    return moved && { reasons: moved.reasons };
  }

  private moveIfSound(model: string): (Moved & { reasons: boolean }) | undefined {
    const moved = this.moveTo(model);
    const target = traitsOf(model);
    // A gateway passes Claude's thinking setting on.
    const reasons = moved?.reasons ?? (target.reasons || (target.claude > 0 && this.reasons));
    const noRoomToThink = reasons && !this.reasons && (this.maxOutputTokens ?? Infinity) < ROOM_TO_THINK;
    // The input was estimated for the request's own model, so pictures must not count for more on the other.
    const pictures = (on: ModelTraits) =>
      this.survey.attachments.reduce(
        (sum, each) => sum + (each.kind === "image" ? attachmentTokens(each, on) : 0),
        0,
      );
    return moved && !noRoomToThink && pictures(target) <= pictures(this.traits)
      ? { ...moved, reasons }
      : undefined;
  }

  rewrite(edits: Edits): Rewritten {
    const rewritten: Rewritten = {};
    let patch = this.askForUsage(!edits.noUsage);
    this.shape.altered = undefined;
    const make = (change: Patch | undefined): void => {
      if (change) patch = patch ? combine(patch, change) : change;
    };

    let model = this.traits;
    let cap = edits.maxOutputTokens;
    if (edits.model !== undefined && edits.model !== this.model) {
      const moved = this.moveIfSound(edits.model);
      if (moved) {
        make(moved.patch);
        if (moved.url) rewritten.url = moved.url;
        if (moved.headers) rewritten.headers = moved.headers;
        model = traitsOf(edits.model);
        cap ??= this.maxOutputTokens;
        cap &&= Math.min(cap, model.outputLimit ?? cap);
        // The other model may count text differently.
        this.shape.altered = "anything";
      }
    }
    // Such a host counts the cap against its rate limit, and one at the model's own limit would bound nothing.
    const pointless =
      this.host.countsCap && !this.maxOutputTokens && cap && cap >= (model.outputLimit ?? Infinity);
    if (cap !== undefined && !pointless) make(this.capAt(cap, model, edits.otherCapName ?? false));

    const { dropTools } = edits;
    const kept = dropTools ? this.tools.filter((name) => !dropTools.includes(name)) : this.tools;
    const off = this.tools.length > 0 && (edits.toolsOff || kept.length === 0);
    if ((off || edits.final) && this.tools.length > 0 && !this.forcesTool) make(this.finalWords());
    if (off || kept.length < this.tools.length) {
      const keepCache = edits.keepCache ?? false;
      const change = this.forcesTool ? undefined : off ? this.toolsOff() : this.keepTools(kept, keepCache);
      make(change);
      // The final words are a new turn of the user's, after which a provider may not count earlier reasoning.
      const changesHistory = change?.messages !== undefined || (off && this.reasons);
      if (change) this.shape.altered ??= changesHistory ? "anything" : "tools";
    }
    if (edits.oneTool && !off && kept.length > 0) make(this.oneTool(model));
    if (edits.logprobs) make(this.logprobs(model));

    if (patch && Object.keys(patch).length > 0) rewritten.body = patched(this.body, patch).raw;
    return rewritten;
  }
}
