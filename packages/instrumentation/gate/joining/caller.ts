import { type Hash, hashOf } from "../../formats/index.ts";
import type { RunLabels } from "../../run/identity.ts";
import type { HttpCall } from "../call.ts";

const KEY_HEADERS = ["authorization", "x-api-key", "api-key", "x-goog-api-key"];

/** The rest of an AWS signature changes with each request. */
const AWS_KEY = /^AWS4-\S+ Credential=([^/]+).*/;

/** Stands for an API key, tenant and user. Only calls with the same caller are ever joined. */
export function callerOf({ url, headers }: HttpCall, { tenant, user }: RunLabels): Hash {
  const keys = KEY_HEADERS.map((name) => headers[name]?.replace(AWS_KEY, "$1"));
  return hashOf(JSON.stringify([...keys, URL.parse(url)?.searchParams.get("key"), tenant, user]));
}
