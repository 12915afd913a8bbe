import { nameOf, type TurnName } from "../../formats/index.ts";
import type { RunLabels } from "../../run/identity.ts";
import type { HttpCall } from "../call.ts";

const KEY_HEADERS = ["authorization", "x-api-key", "api-key", "x-goog-api-key"];

/** The rest of an AWS signature changes with each request. */
const AWS_KEY = /^AWS4-\S+ Credential=([^/]+).*/;

/** Names the calls that may be joined to each other: those with one API key, tenant and user. */
export function circleOf({ url, headers }: HttpCall, { tenant, user }: RunLabels): TurnName {
  const keys = KEY_HEADERS.map((name) => headers[name]?.replace(AWS_KEY, "$1"));
  return nameOf(JSON.stringify([...keys, URL.parse(url)?.searchParams.get("key"), tenant, user]));
}
