import { allTokens, counted, formatCount, formatUsd, printable, toNanos } from "../../core/index.ts";
import type { Summary } from "../../gateway/index.ts";
import { figures, table, words } from "../terminal/index.ts";

export const say = (line: string) => process.stderr.write(`runledger: ${printable(line)}\n`);
const dollars = (usd: number) => formatUsd(toNanos(usd));

export function printSummary(summary: Summary): void {
  const { usd, ceilingUsd, models, estimatedUsd, unpricedCalls, exceeded, reasons, refusals } = summary;
  const used = [
    counted(summary.modelCalls, "model call"),
    counted(summary.toolCalls, "tool call"),
    counted(allTokens(summary.tokens), "token"),
    `${(summary.ms / 1000).toFixed(1)} s`,
  ];
  say(
    `spent ${dollars(usd)} ${ceilingUsd === undefined ? "with no USD ceiling" : `of ${dollars(ceilingUsd)}`}: ${used.join(", ")}`,
  );
  const rows = [...models, ...summary.tools.filter((tool) => tool.usd > 0)];
  if (rows.length > 1) {
    const columns = [...words(""), ...figures("Calls", "Tokens", "Cost")];
    process.stderr.write(
      table(
        columns,
        rows.map((row) => [
          `  ${row.name}`,
          formatCount(row.calls),
          formatCount(row.tokens),
          dollars(row.usd),
        ]),
      ),
    );
  }
  if (estimatedUsd > 0)
    say(
      `${dollars(estimatedUsd)} of that is an estimate, and up to ${dollars(summary.heldUsd)} more may be billed`,
    );
  if (unpricedCalls > 0)
    say(`that leaves out ${counted(unpricedCalls, "call")} to models with no known price`);
  const would = summary.mode === "shadow" ? "in shadow mode; it would have been " : "";
  if (exceeded)
    say(
      `${would}exhausted (${exceeded}${refusals > 0 ? `, ${counted(refusals, "step")} refused` : ""}): ${summary.cause}`,
    );
  else if (reasons.length > 0)
    say(`${would}${summary.status === "ok" && !would ? "note" : "degraded"}: ${reasons.join(", ")}`);
}
