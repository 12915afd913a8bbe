/**
 * A URL, valid or not, without its user, password and query, for messages. The query goes first, since it may hold an
 * `@`. A `?` that starts no parameter may be a part of the password, so it is cut only afterwards.
 */
export const withoutSecrets = (url: string): string =>
  url
    .replace(/\?[\w-]+=.*/s, "")
    .replace(/^(\w+:\/\/)?.*@/s, "$1")
    .replace(/\?.*/s, "");
