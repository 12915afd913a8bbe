/** Enough for the margin between the best candidates, and within every host's limit. */
export const TOP_LOGPROBS = 3;

export interface TokenLogprob {
  logprob: number;
  top_logprobs?: { logprob: number }[] | null;
}

export const candidatesOf = ({ logprob, top_logprobs: top }: TokenLogprob): number[] =>
  top?.length ? top.map((candidate) => candidate.logprob).sort((a, b) => b - a) : [logprob];
