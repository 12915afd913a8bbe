import { text } from "node:stream/consumers";
import { composeAnswer } from "./answer.mjs";
import { anthropic } from "./apis/anthropic.mjs";
import { bedrock } from "./apis/bedrock.mjs";
import { chat } from "./apis/chat.mjs";
import { cohere, cohereEmbed } from "./apis/cohere.mjs";
import { embeddings } from "./apis/embeddings.mjs";
import { gemini } from "./apis/gemini.mjs";
import { interactions } from "./apis/interactions.mjs";
import { responses } from "./apis/responses.mjs";
import { failure, json } from "./apis/wire.mjs";
import { deliver } from "./deliver.mjs";
import { costOf, findModel } from "./models.mjs";
import { textTokens } from "./prompt-cache.mjs";
import { checkMembers, checkRate, checkRequest, Rejection } from "./rejection.mjs";

const apis = [chat, responses, embeddings, anthropic, gemini, interactions, bedrock, cohere, cohereEmbed];

const TOLD_TO_ANSWER = /\banswer\b[^.]{0,20} with what you have/i;

/** The HTTP handler: read the request in its API's format, ask the script, bill, answer. */
export function createHandler(
  { script, count, models, rejects, tokensPerMinute },
  { bill, cache, counts, store },
) {
  async function answerTo(api, record) {
    const request = Object.assign(record, readRequest(api, JSON.parse(record.rawBody), record.path));
    checkMembers(request.body, rejects);
    const model = findModel(request.model, models);
    checkRequest(request, model);
    api.check?.(request, model);
    checkRate(request, tokensPerMinute);

    const scripted = (await script(request)) ?? {};
    const action = typeof scripted === "string" ? { text: scripted } : scripted;
    if (action.status) {
      bill.settle(record, { status: action.status });
      return [failure(api, action.status, `Scripted failure with status ${action.status}.`), action];
    }

    const input = countInput(api, request, action, model);
    const answer = composeAnswer(request, action, model, input);
    if (answer.strayCall) api.checkStrayCall?.();
    const { tokens, toolCalls, cut } = answer;
    const billed = action.fail === true ? {} : { usd: costOf(answer, model), tokens, toolCalls, cut };
    const reply = replyWith(api, request, answer, action);
    if (api.idOf) store.keepInput(api.idOf(answer), input.total - textTokens(request));
    bill.settle(record, { status: 200, ...billed });
    return [reply, action];
  }

  function replyWith(api, request, answer, { fail, polls }) {
    const failed = fail && api.failed(request, answer);
    const whole = api.idOf && store.keepReply(api, request, answer, { failed, polls });
    if (!request.stream) return json(200, whole ?? failed?.reply ?? api.reply(request, answer));
    const events = fail === true ? [] : [...api.events(request, answer)];
    const parts = failed ? [...events.slice(0, events.length / 2), ...failed.events] : events;
    return { status: 200, contentType: api.streamType, parts };
  }

  function countInput(api, request, { inputTokens, cachedTokens }, model) {
    const counted = cache.count(request, model, api.caching);
    counted.total += store.tokensNamedIn(request.body);
    if (inputTokens === undefined && cachedTokens === undefined) return counted;
    return { total: inputTokens ?? Math.max(counted.total, cachedTokens), read: cachedTokens };
  }

  async function answerCount(api, { path, headers, rawBody }) {
    const body = api.counting.read(JSON.parse(rawBody), path);
    const request = { api: api.name, path, headers, rawBody, ...readRequest(api, body, path) };
    counts.push(request);
    findModel(request.model, models);
    const action = (await count(request)) ?? {};
    if (action.status) return [failure(api, action.status, "Scripted failure of a count."), action];
    const tokens = action.inputTokens ?? textTokens(request) + store.tokensNamedIn(body);
    return [json(200, api.counting.reply(tokens)), action];
  }

  function readRequest(api, body, path) {
    const defaults = { tools: [], toolDefinitions: [], oneToolOnly: false, stream: false, choices: 1 };
    const read = { ...defaults, ...api.read(body, path, store) };
    return {
      ...read,
      body,
      toolsOff: read.toolsOff === true || read.tools.length === 0,
      toldToAnswer: TOLD_TO_ANSWER.test(read.messages.at(-1)?.text ?? ""),
      turn: read.messages.filter((message) => message.role === "assistant").length,
      prompt: read.messages.find((message) => message.role === "user")?.text ?? "",
    };
  }

  async function route(arrival, response) {
    const [path] = arrival.path.split("?");
    const counter = count && apis.find((api) => api.counting?.path.test(path));
    if (counter) return answerCount(counter, arrival).catch((error) => [refusal(counter, error)]);
    const keeper = apis.find((api) => api.storedPath?.test(path));
    if (keeper) return [store.fetchReply(keeper, arrival)];
    const api = apis.find((candidate) => candidate.path.test(path));
    if (!api) return [failure(chat, 404, `The scripted provider does not serve ${arrival.path}.`)];

    const record = bill.open({ api: api.name, ...arrival }, response);
    return answerTo(api, record).catch((error) => {
      const reply = refusal(api, error);
      bill.settle(record, { status: reply.status, error: reasonOf(error) });
      return [reply];
    });
  }

  return async (incoming, response) => {
    const rawBody = await text(incoming).catch(() => undefined);
    if (rawBody === undefined) return;
    await deliver(
      response,
      ...(await route({ path: incoming.url, headers: incoming.headers, rawBody }, response)),
    );
  };
}

const reasonOf = (error) => (error instanceof Rejection ? error.message : error.stack);

/** A fault of the script is a 400 too, so that SDKs show it instead of retrying. */
function refusal(api, error) {
  if (!(error instanceof Rejection)) return failure(api, 400, reasonOf(error));
  return error.body ? json(error.status, error.body) : failure(api, error.status, error.message);
}
