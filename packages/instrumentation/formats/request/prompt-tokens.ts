import { traitsOf } from "../../../core/index.ts";
import { type Json, scanObject } from "../json/scan.ts";
import { stretchTokens } from "./stretch-tokens.ts";
import { surveyOf } from "./survey.ts";

/** Estimates a text, or messages in any format, as the gate would in a request to this model. */
export function promptTokens(model: string, prompt: unknown): number {
  const body = scanObject(JSON.stringify({ prompt })) as Json;
  const traits = traitsOf(model);
  return stretchTokens(body, surveyOf(body).attachments, traits) + traits.promptTokens[0];
}
