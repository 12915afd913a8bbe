const ID = ":id";

/** Anything but a plain word or a version such as `v1` or `v2beta`. */
const isId = (segment: string) => !/^(?:[a-z_.-]{1,32}|v\d{1,2}(?:[a-z]+\d?)?)$/i.test(segment);

/** More different words than this after one prefix are slugs or user names. */
const MAX_SIBLINGS = 32;
const MAX_DEPTH = 8;
const MAX_WORDS = 512;

type Words = Map<string, Words>;

/** Names the routes of a server that has no templates of its own. The number of names is bounded. */
export class RouteTemplates {
  readonly #root: Words = new Map();
  #words = 0;

  /** `/threads/8f3a/messages` gives `/threads/:id/messages`. */
  of(path: string): string {
    let template = "";
    let known = this.#root;
    for (const [depth, segment] of path.split("/").filter(Boolean).entries()) {
      const crowded = known.size >= MAX_SIBLINGS && !known.has(segment);
      const word = crowded || isId(segment) ? ID : segment;
      let next = known.get(word);
      if (!next) {
        if (depth === MAX_DEPTH || this.#words === MAX_WORDS) return `${template}/*`;
        next = new Map();
        known.set(word, next);
        this.#words++;
      }
      template += `/${word}`;
      known = next;
    }
    return template || "/";
  }
}
