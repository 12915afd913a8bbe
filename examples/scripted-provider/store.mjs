import { failure, json, remember } from "./apis/wire.mjs";

/** The members under which a request names something that the provider keeps or fetches. */
const NAMING =
  /^(file_id|file_url|url|image_url|fileUri|uri|previous_response_id|previous_interaction_id|conversation|cachedContent)$/;

/** What the provider keeps between requests: files, histories and replies. */
export function createStore(stored) {
  const tokensByName = new Map();
  const replies = new Map();
  const tokensOf = (name) => (Object.hasOwn(stored, name) ? stored[name] : tokensByName.get(name));

  function tokensNamedIn(value, key = "") {
    if (typeof value === "string") return (NAMING.test(key) && tokensOf(value)) || 0;
    const members = typeof value === "object" && value !== null ? Object.entries(value) : [];
    return members.reduce((sum, [name, member]) => sum + tokensNamedIn(member, name), 0);
  }

  return {
    tokensNamedIn,
    has: (name) => tokensOf(name) !== undefined,

    /** A request that continues this reply is billed for these tokens again, besides the history's text. */
    keepInput(id, tokens) {
      if (tokens > 0) remember(tokensByName, id, tokens);
    },

    /** Returns what the request is answered with: the reply, or in the background only a promise of it. */
    keepReply(api, request, answer, { failed, polls = 1 }) {
      const reply = failed?.reply ?? api.reply(request, answer);
      const background = request.body.background === true;
      const events = () => failed?.events ?? [...api.events(request, answer)];
      if (background) remember(replies, reply.id, { reply, events, polls });
      else if (request.body.store !== false) remember(replies, reply.id, { reply, polls: 0 });
      return background ? api.unfinished(reply, api.firstStatus) : reply;
    },

    /** Answers a GET or a cancel. Neither is billed. */
    fetchReply(api, { path }) {
      const { pathname, searchParams } = new URL(path, "http://provider");
      const [, id, cancels] = api.storedPath.exec(pathname);
      const kept = replies.get(id);
      if (!kept) return failure(api, 404, `No reply has the id '${id}'.`);
      if (cancels) {
        if (kept.polls > 0) Object.assign(kept, { reply: api.unfinished(kept.reply, "cancelled"), polls: 0 });
        if (kept.reply.status !== "cancelled") return failure(api, 400, "Cannot cancel a finished reply.");
      } else if (searchParams.get("stream") === "true") {
        if (!kept.events) return failure(api, 400, "Only a background reply can be streamed again.");
        kept.polls = 0;
        const from = Number(searchParams.get("starting_after") ?? -1) + 1;
        return { status: 200, contentType: api.streamType, parts: kept.events().slice(from) };
      }
      return json(200, kept.polls-- > 0 ? api.unfinished(kept.reply, "in_progress") : kept.reply);
    },
  };
}
