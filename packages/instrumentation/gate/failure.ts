import type { Reply } from "../formats/index.ts";
import { errorType } from "../run/error-type.ts";
import type { CallEnding } from "./call.ts";

const UNREACHED =
  /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|E(HOST|NET)UNREACH|UND_ERR_CONNECT_TIMEOUT|ERR_INVALID_URL)$|CERT/;

/** What nock and undici's `MockAgent` throw for a request that they do not expect. */
const UNMATCHED = /^(ERR_NOCK_NO_MATCH|UND_MOCK_ERR_MOCK_NOT_MATCHED)$/;

function codeOf(error: unknown): string {
  const { code, cause } = Object(error) as { code?: unknown; cause?: { code?: unknown } };
  return String(cause?.code ?? code);
}

export const isUnmatchedByMock = (error: unknown): boolean => UNMATCHED.test(codeOf(error));

/** The error's code, if it shows that a request never reached a server. */
export const neverSent = (error: unknown): string | undefined =>
  UNREACHED.test(codeOf(error)) || isUnmatchedByMock(error) ? codeOf(error) : undefined;

export const failureOf = (error: unknown, reply?: Reply): CallEnding => ({
  type: "failed",
  error: errorType(error),
  neverSent: neverSent(error),
  reply,
});

/** As much of a reply as was read. */
export const replyIn = (ending: CallEnding): Reply | undefined =>
  ending.type === "status" ? undefined : ending.reply;
