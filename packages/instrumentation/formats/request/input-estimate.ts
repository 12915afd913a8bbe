import type { ModelTraits } from "../../../core/index.ts";
import type { MeasuredTurn, ModelRequest } from "../contract/wire-format.ts";
import type { Json } from "../json/scan.ts";
import { type Allowance, STORED_HISTORY_TOKENS } from "./allowance.ts";
import { type Attachment, isUnseen } from "./attachment-tokens.ts";
import { hashOf } from "./hash.ts";
import type { History } from "./history.ts";
import { RequestShape } from "./request-shape.ts";
import { stretchTokens } from "./stretch-tokens.ts";
import { FINAL_WORDS_TOKENS } from "./tool-edits.ts";

/** A chat template's marks around new turns. */
const TURN_TOKENS = 32;
/** Where the formats declare their tools. */
const TOOL_MEMBERS = /^(tools|functions|tool_?config)$/i;

/** What a request gives the model to read. */
export interface Input {
  body: Json;
  history: History;
  shape: RequestShape;
  attachments: readonly Attachment[];
  allowance: Allowance;
  traits: ModelTraits;
  hasTools: boolean;
  reasons: boolean;
  storedHistory: string | undefined;
  resumedTokens: number | undefined;
}

type Measured = MeasuredTurn & { shape: RequestShape };

/** The earlier turn, if the request really starts with it, or has the provider put it first from its store. */
function measuredPart(
  { storedHistory, history }: Input,
  previous: MeasuredTurn | undefined,
): Measured | undefined {
  if (!(previous?.shape instanceof RequestShape)) return undefined;
  const { shape } = previous;
  const continues = storedHistory
    ? shape.stored?.includes(hashOf(storedHistory))
    : shape.turnsKey === history.turnsKey(shape.turns);
  return continues ? { ...previous, shape } : undefined;
}

export function estimateInput(input: Input, previous: MeasuredTurn | undefined): number {
  const { tokens, stored, hosted, readings } = input.allowance;
  const words = input.hasTools ? FINAL_WORDS_TOKENS : 0;
  const context = contextTokens(input, measuredPart(input, previous));
  return Math.ceil(context * readings + tokens + stored + hosted + words);
}

export function unseenInput(
  input: Input,
  previous: MeasuredTurn | undefined,
): ReturnType<ModelRequest["unseenInput"]> {
  const { storedHistory, attachments, allowance, traits } = input;
  const measured = measuredPart(input, previous);
  const measuredUpTo = measured && !storedHistory ? startOfNewTurns(input, measured) : 0;
  const stored =
    (Boolean(storedHistory) && !measured) ||
    (measuredUpTo === 0 && allowance.stored > 0) ||
    attachments.some((each) => each.node.start >= measuredUpTo && isUnseen(each, traits));
  const hosted = allowance.hosted > 0;
  return stored || hosted ? { stored, hosted } : undefined;
}

/** The model's last reply was measured too, though the request may only name its items. */
function startOfNewTurns({ history, body }: Input, { shape }: Measured): number {
  return history.turns[Math.max(shape.turns, history.lastReply().to)]?.start ?? body.end;
}

function contextTokens(input: Input, measured: Measured | undefined): number {
  const { storedHistory, resumedTokens } = input;
  if (!measured) return bodyTokens(input) + (storedHistory ? (resumedTokens ?? STORED_HISTORY_TOKENS) : 0);
  if (storedHistory)
    return measured.inputTokens + measured.outputTokens + (resumedTokens ? TURN_TOKENS : bodyTokens(input));
  const grown = measured.inputTokens + tokensAfter(input, measured) + TURN_TOKENS;
  const { shape } = measured;
  if (!shape.countsLike(input.shape)) return Math.max(grown, bodyTokens(input));
  return shape.altered ? Math.max(grown, Math.min(grown + toolTokens(input), bodyTokens(input))) : grown;
}

/** The most that a count can lack because the gate took tools away: all of them, and the provider's words on them. */
function toolTokens({ body, traits }: Input): number {
  const members = body.children.filter(({ key }) => TOOL_MEMBERS.test(key));
  return members.reduce((sum, member) => sum + stretchTokens(member, [], traits), traits.promptTokens[1]);
}

function bodyTokens({ body, attachments, traits, hasTools }: Input): number {
  return stretchTokens(body, attachments, traits) + traits.promptTokens[hasTools ? 1 : 0];
}

function tokensAfter({ body, history, attachments, traits, reasons }: Input, measured: Measured): number {
  const [first, last] = [history.turns[measured.shape.turns], history.turns.at(-1)];
  if (!first || !last) return 0;
  const stretch = { source: body.source, start: first.start, end: last.end };
  // The reply's reasoning may be counted again as input, though the request shows little or none of it.
  return stretchTokens(stretch, attachments, traits) + (reasons ? measured.outputTokens : 0);
}
