import type { Classification, RunFacts } from "./resolved.ts";
import type { MatchRule } from "./schema/match.ts";
import type { ClassSettings } from "./schema/policy.ts";

type Params = Map<string, string>;
type Matcher = (facts: RunFacts, segments: string[] | undefined) => Params | undefined;

const NO_PARAMS: Params = new Map();

/** `*` stands for any text. No regular expression, so that a request cannot make it backtrack. */
export function wildcard(pattern: string): (text: string) => boolean {
  const [first = "", ...rest] = pattern.toLowerCase().split("*");
  const last = rest.pop();
  return (given) => {
    const text = given.toLowerCase();
    if (last === undefined) return text === first;
    let at = first.length;
    for (const part of rest) {
      const found = text.indexOf(part, at);
      if (found < 0) return false;
      at = found + part.length;
    }
    return text.startsWith(first) && text.endsWith(last) && at <= text.length - last.length;
  };
}

function anyOf(patterns: readonly string[] | undefined): (text: string | undefined) => boolean {
  const tests = patterns?.map(wildcard);
  return (text) => !tests || (text !== undefined && tests.some((test) => test(text)));
}

/** As lenient as any router, so that `/Research/` or `/%72esearch` cannot step round a class's ceilings. */
function segmentsOf(path: string): string[] {
  const segments = (path.split(/[?#]/, 1)[0] ?? "").split("/").filter(Boolean);
  return segments.map((segment) => {
    try {
      return decodeURIComponent(segment);
    } catch {
      return segment;
    }
  });
}

const paramName = (segment: string): string | undefined => /^(?::|\{|\[)(\w+)[}\]]?$/.exec(segment)?.[1];

export const routeParams = (route: string): string[] =>
  segmentsOf(route).flatMap((part) => paramName(part) ?? []);

function routeMatcher(route: string): (segments: string[]) => Params | undefined {
  const written = segmentsOf(route);
  const openEnded = /^\*+$/.test(written.at(-1) ?? "");
  const parts = written
    .slice(0, openEnded ? -1 : undefined)
    .map((part) => ({ param: paramName(part), test: wildcard(part) }));
  return (segments) => {
    if (openEnded ? segments.length < parts.length : segments.length !== parts.length) return undefined;
    const params: Params = new Map();
    for (const [i, { param, test }] of parts.entries()) {
      const segment = segments[i] ?? "";
      if (param) params.set(param, segment);
      else if (!test(segment)) return undefined;
    }
    return params;
  };
}

function ruleMatchers(rule: MatchRule): Matcher[] {
  const texts = (["method", "agent", "model", "service"] as const).map((key) => ({
    key,
    test: anyOf(rule[key]),
  }));
  const headers = [...(rule.header ?? [])].map(([name, values]) => ({
    name: name.toLowerCase(),
    test: anyOf(values),
  }));
  const fits = (facts: RunFacts) =>
    texts.every(({ key, test }) => test(facts[key])) &&
    headers.every(({ name, test }) => test(facts.header?.(name)));
  if (!rule.route) return [(facts) => (fits(facts) ? NO_PARAMS : undefined)];
  return rule.route
    .map(routeMatcher)
    .map((route) => (facts, segments) => (segments && fits(facts) ? route(segments) : undefined));
}

function requestValue(from: ClassSettings["tenant"], facts: RunFacts, params: Params): string | undefined {
  const inRoute = from?.param && params.get(from.param);
  return inRoute || (from?.header && facts.header?.(from.header.toLowerCase())?.trim()) || undefined;
}

/** Tries the classes in the order that they were written. */
export function createClassifier(
  classes: ReadonlyMap<string, ClassSettings>,
  defaults: ClassSettings,
): (facts: RunFacts) => Classification {
  const rules = [...classes].flatMap(([taskClass, settings]) =>
    (settings.match ?? []).flatMap(ruleMatchers).map((matches) => ({ taskClass, settings, matches })),
  );
  const identify = (settings: ClassSettings, facts: RunFacts, params: Params) => ({
    tenant: requestValue(settings.tenant, facts, params) ?? requestValue(defaults.tenant, facts, params),
    user: requestValue(settings.user, facts, params) ?? requestValue(defaults.user, facts, params),
  });
  return (facts) => {
    const segments = facts.route === undefined || rules.length === 0 ? undefined : segmentsOf(facts.route);
    for (const { taskClass, settings, matches } of rules) {
      const params = matches(facts, segments);
      if (params) return { taskClass, ...identify(settings, facts, params) };
    }
    return identify(defaults, facts, NO_PARAMS);
  };
}
