/**
 * Claude Opus 5.6 and Sonnet 5.6 came out after the catalogue. Their pages under platform.claude.com/docs/en/models
 * give them every rate of 5.5. This can go once the catalogue lists them.
 */
const AT_RATES_OF_5_5 = /(?<=claude-(?:opus|sonnet)-5[-.])6(?!\d)/;

/** The name with that of a listed model in its place, if it is known to be sold at that model's rates. */
export const soldAs = (name: string): string | undefined =>
  AT_RATES_OF_5_5.test(name) ? name.replace(AT_RATES_OF_5_5, "5") : undefined;
