import { text } from "node:stream/consumers";
import { composeAnswer } from "./answer.mjs";
import { anthropic } from "./apis/anthropic.mjs";
import { bedrock } from "./apis/bedrock.mjs";
import { chat } from "./apis/chat.mjs";
import { embeddings } from "./apis/embeddings.mjs";
import { gemini } from "./apis/gemini.mjs";
import { interactions } from "./apis/interactions.mjs";
import { responses } from "./apis/responses.mjs";
import { deliver } from "./deliver.mjs";
import { costOf, findModel } from "./models.mjs";
import { checkMembers, checkRequest, Rejection } from "./rejection.mjs";

const apis = [chat, responses, embeddings, anthropic, gemini, interactions, bedrock];

const json = (status, body) => ({ status, contentType: "application/json", parts: [JSON.stringify(body)] });

/** The HTTP handler: read the request in its API's format, ask the script, bill, answer. */
export function createHandler({ script, models, rejects, bill, cache }) {
  async function answerTo(api, record) {
    const request = Object.assign(record, readRequest(api, record));
    checkMembers(request.body, rejects);
    const model = findModel(request.model, models);
    checkRequest(request, model);
    api.check?.(request, model);

    const scripted = (await script(request)) ?? {};
    const action = typeof scripted === "string" ? { text: scripted } : scripted;
    if (action.status) {
      bill.settle(record, { status: action.status });
      return [failure(api, action.status, `Scripted failure with status ${action.status}.`), action];
    }

    const answer = composeAnswer(request, action, model, countInput(api, request, action, model));
    const { tokens, toolCalls, cut } = answer;
    const reply = request.stream
      ? { status: 200, contentType: api.streamType, parts: [...api.events(request, answer)] }
      : json(200, api.reply(request, answer));
    bill.settle(record, { status: 200, usd: costOf(answer, model), tokens, toolCalls, cut });
    return [reply, action];
  }

  function countInput(api, request, { inputTokens, cachedTokens }, model) {
    const counted = cache.count(request, model, api.caching);
    if (inputTokens === undefined && cachedTokens === undefined) return counted;
    return { total: inputTokens ?? Math.max(counted.total, cachedTokens), read: cachedTokens };
  }

  return async (incoming, response) => {
    const { url: path, headers } = incoming;
    const api = apis.find((candidate) => candidate.path.test(path.split("?")[0]));
    if (!api) return deliver(response, failure(chat, 404, `The scripted provider does not serve ${path}.`));
    const rawBody = await text(incoming).catch(() => undefined);
    if (rawBody === undefined) return;

    const record = bill.open({ api: api.name, path, headers, rawBody }, response);
    const [reply, action] = await answerTo(api, record).catch((error) => {
      // A fault of the script is a 400 too, so that SDKs show it instead of retrying.
      const rejection = error instanceof Rejection ? error : new Rejection(error.stack);
      bill.settle(record, { status: rejection.status, error: rejection.message });
      return [
        rejection.body
          ? json(rejection.status, rejection.body)
          : failure(api, rejection.status, rejection.message),
      ];
    });
    await deliver(response, reply, action);
  };
}

const failure = (api, status, message) => json(status, api.error(status, message));

function readRequest(api, { path, rawBody }) {
  const body = JSON.parse(rawBody);
  const defaults = { tools: [], toolDefinitions: [], oneToolOnly: false, stream: false, choices: 1 };
  const read = { ...defaults, ...api.read(body, path) };
  return {
    ...read,
    body,
    toolsOff: read.toolsOff === true || read.tools.length === 0,
    turn: read.messages.filter((message) => message.role === "assistant").length,
    prompt: read.messages.find((message) => message.role === "user")?.text ?? "",
  };
}
