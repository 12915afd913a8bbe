import type { Exposure } from "../../../core/index.ts";
import type { ModelRequest, ReplyHead } from "../contract/wire-format.ts";
import type { ReplyEvents } from "../reply/reply-events.ts";
import { EventReader, jsonReply } from "../reply/reply-reader.ts";
import { hashOf } from "../request/hash.ts";

/** A model call that is no conversation. */
export interface Task {
  provider: string;
  model: string;
  operation: string;
  /** Stands for what is asked, and is equal for a retry. */
  digest: number;
  inputTokens: number;
  /** The most that one choice can come to. */
  outputTokens?: number;
  choices?: number;
  stream?: boolean;
  onlyIfPriced?: boolean;
  exposure?: Exposure;
  replyEvents(): ReplyEvents<never>;
}

/** It has no tools, history or cap, and is never changed: it goes as written or is refused. */
export function taskRequest(task: Task): ModelRequest {
  const { provider, model, operation, outputTokens = 0, choices = 1, stream = false, exposure = {} } = task;
  return {
    provider,
    model,
    operation,
    stream,
    choices,
    exposure,
    onlyIfPriced: task.onlyIfPriced,
    maxOutputTokens: outputTokens,
    leastOutputTokens: outputTokens,
    reasons: false,
    tools: [],
    forcesTool: false,
    key: hashOf(operation, task.digest),
    shape: undefined,
    transcript: undefined,
    toolResults: () => [],
    continues: () => [],
    links: () => [],
    estimateInput: () => Math.ceil(task.inputTokens),
    unseenInput: () => undefined,
    countRequest: () => undefined,
    on: () => undefined,
    rewrite: () => ({}),
    answer: () => jsonReply({}),
    readReply: (head: ReplyHead) => new EventReader(task.replyEvents(), head, { countTokens: () => 0 }),
  };
}
