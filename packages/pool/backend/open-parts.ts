/** One entry of a counter's `open` field. */
export interface OpenPart {
  holder: string;
  unspent: number;
  returning: number;
  until: number;
}

export const readOpenParts = (text = ""): OpenPart[] =>
  text
    .split(";")
    .slice(0, -1)
    .map((entry) => {
      const [holder = "", ...figures] = entry.split(",");
      const [unspent = 0, returning = 0, until = 0] = figures.map(Number);
      return { holder, unspent, returning, until };
    });

export const writeOpenParts = (parts: OpenPart[]): string =>
  parts
    .map(({ holder, unspent, returning, until }) => `${holder},${unspent},${returning},${until};`)
    .join("");
