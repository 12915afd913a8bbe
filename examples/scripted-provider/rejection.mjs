/** A request that a real provider would turn down. */
export class Rejection extends Error {
  /** `body` is for a host that does not answer in its API's usual form. */
  constructor(message, status = 400, body = undefined) {
    super(message);
    this.status = status;
    this.body = body;
  }
}

export function rejectIf(condition, message) {
  if (condition) throw new Rejection(message);
}

export function rejectOthers(body, known) {
  for (const key in body) rejectIf(!known.includes(key), `Unknown parameter: '${key}'.`);
}

/** A strict host turns down a member that it does not know: with 422 as Mistral does, or 400 as Databricks does. */
export function checkMembers(body, rejects) {
  const [name, status] = Object.entries(rejects).find(([member]) => member in body) ?? [];
  if (!name) return;
  if (status === 422) {
    const msg = "Extra inputs are not permitted";
    const detail = [{ type: "extra_forbidden", loc: ["body", name], msg, input: body[name] }];
    const error = { object: "error", message: { detail }, type: "invalid_request_error" };
    throw new Rejection(`${name}: ${msg}`, status, error);
  }
  const message = `Bad request: json: unknown field "${name}"`;
  throw new Rejection(message, status, { error_code: "BAD_REQUEST", message });
}

/** Azure counts a request's cap against its deployment's quota, however little the model then writes. */
export function checkRate({ cap = 0 }, tokensPerMinute) {
  if (cap > tokensPerMinute)
    throw new Rejection(`The request exceeds the rate limit of ${tokensPerMinute} tokens a minute.`, 429);
}

export function checkEffort(effort, { efforts }) {
  rejectIf(
    effort && efforts && !efforts.includes(effort),
    `This model does not support the effort '${effort}'.`,
  );
}

/** The rules that hold in every API. */
export function checkRequest({ cap, messages }, model) {
  rejectIf(messages.length === 0, "The request has no messages.");
  if (cap !== undefined) {
    rejectIf(!Number.isInteger(cap) || cap < 1, `The output cap must be a positive integer, not ${cap}.`);
    rejectIf(
      cap > model.maxOutputTokens,
      `The output cap is too large: ${cap}. This model supports at most ${model.maxOutputTokens}.`,
    );
  }
  const unanswered = [];
  for (const { role, toolCalls = [], toolCallId } of messages) {
    if (role === "tool") {
      rejectIf(!unanswered.includes(toolCallId), `The tool result '${toolCallId}' follows no such call.`);
      unanswered.splice(unanswered.indexOf(toolCallId), 1);
    } else if (unanswered.length > 0) break;
    unanswered.push(...toolCalls.map((call) => call.id));
  }
  rejectIf(unanswered.length > 0, `These tool calls are not followed by their results: ${unanswered}.`);
}
