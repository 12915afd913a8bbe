import { isSelfHosted, type Listing, lastSegment, providerId, withoutDate } from "./listing.ts";
import { loadCatalogue } from "./load-catalogue.cjs";

/** A fine-tune is not priced like the model that it is named after. */
const FINE_TUNE = /(^|\/)ft:|\.ft-|tunedmodels\/|(custom|imported|provisioned)-model/;

/** Bedrock's region and maker before the name, and its revision after it. */
const BEDROCK = /^(?:[a-z-]+\.)+(?=[a-z])|-v\d+(:\d+)?$|:\d+$/g;

/** These words, and numbers of three digits or more, name a release of one version. */
const RELEASE = /^(latest|preview|exp|default|\d{3,})$/;

/** `5`, `6.2`, `v3`, and the number in `o3` or `qwen3.5`. A size such as `70b` is no version. */
const VERSION = /^(?:v|([a-z]*))(\d+(?:\.\d+)*)$/;

/** A name without its version and date, and that version: `gpt-6.2-sol` is `gpt-sol` at 6.2. */
function familyOf(name: string): { family: string; version: number[] } {
  const own = withoutDate(lastSegment(name.toLowerCase()).replace(BEDROCK, ""));
  const words: string[] = [];
  const version: number[] = [];
  for (const word of own.replace(/-[01]\d-(20)?\d\d$/, "").split(/[-_@]/)) {
    if (RELEASE.test(word)) continue;
    const [, letters, numbers] = VERSION.exec(word) ?? [word, word];
    if (letters) words.push(letters);
    // Grok 4.20 came before 4.3.
    if (numbers) version.push(...numbers.replace(/\.20$/, ".2").split(".").map(Number));
  }
  return { family: words.join("-"), version };
}

function compareVersions(a: number[], b: number[]): number {
  for (let at = 0; at < Math.max(a.length, b.length); at++) {
    const difference = (a[at] ?? 0) - (b[at] ?? 0);
    if (difference !== 0) return difference;
  }
  return 0;
}

/** Whether the catalogue took the name for another version, as `claude-opus-5` fits `claude-opus-5-9`. */
export function isOtherVersion(name: string, { exact, entry }: Listing): boolean {
  if (exact) return false;
  const [asked, listed] = [familyOf(name), familyOf(entry.id)];
  return asked.family === listed.family && compareVersions(asked.version, listed.version) !== 0;
}

function newestAt(provider: string | undefined, name: string): Listing | undefined {
  const { family } = familyOf(name);
  const isGlobal = (id: string) => lastSegment(id).startsWith("global.");
  const models = provider ? (loadCatalogue().findProvider({ providerId: provider })?.models ?? []) : [];
  const [newest] = models
    .map((entry) => ({ entry, ...familyOf(entry.id) }))
    .filter((each) => each.family === family && !each.entry.deprecated)
    // Bedrock lists a model twice, and charges less for a call that may go to any region.
    .filter(({ entry }) => !isGlobal(entry.id) || isGlobal(name))
    .sort((a, b) => compareVersions(b.version, a.version) || +isGlobal(b.entry.id) - +isGlobal(a.entry.id));
  if (!provider || !newest) return undefined;
  // The catalogue finds Bedrock's regional entries by the name of a region.
  return { name: newest.entry.id.replace(/^regional\./, "us."), provider, entry: newest.entry, exact: false };
}

/** The newest listed model of the name's family: at its maker, unless its host lists a newer or the same one. */
export function newestOfFamily(name: string, hint: string): Listing | undefined {
  if (isSelfHosted(name, hint) || FINE_TUNE.test(name) || familyOf(name).version.length === 0)
    return undefined;
  const own = lastSegment(name).replace(BEDROCK, "");
  // The catalogue knows OpenAI's reasoning models only by the numbers that exist.
  const maker = loadCatalogue().findProvider({ modelId: own })?.id ?? "openai";
  const [atHost, atMaker] = [newestAt(providerId(hint), name), newestAt(maker, name)];
  if (!atHost || !atMaker) return atHost ?? atMaker;
  const [hosted, made] = [familyOf(atHost.name), familyOf(atMaker.name)];
  return compareVersions(made.version, hosted.version) > 0 ? atMaker : atHost;
}
