import type { Command } from "commander";
import { printable } from "../../core/index.ts";
import { type Order, resume, standingStops, targetInWords } from "../../pool/index.ts";
import { addTargetOptions, origin, type TargetOptions, targetOf, withPool } from "../open-pool.ts";
import { print } from "../terminal/index.ts";

const HELP = `
Examples:
  runledger resume --tenant acme     lift that stop
  runledger resume                   lift every stop, as --all does

Runs that were stopped stay ended.
Exit code: 0; 2 for bad usage, or a pool that cannot be reached.`;

export function define(command: Command): void {
  addTargetOptions(command).addHelpText("after", HELP).action(run);
}

async function run(options: TargetOptions): Promise<void> {
  const named = options.all ? undefined : targetOf(options);
  await withPool(options, async (pool) => {
    const stops = await standingStops(pool);
    const lifted = stops.filter(({ target }) => !named || targetInWords(target) === targetInWords(named));
    await resume(pool, lifted, origin());
    const line = (start: string) => (order: Order) => `${start} ${targetInWords(order.target)}.`;
    const lines = [
      ...(lifted.length > 0
        ? lifted.map(line("Resumed"))
        : [named ? `There is no stop of ${targetInWords(named)}.` : "Nothing is stopped."]),
      ...stops.filter((order) => !lifted.includes(order)).map(line("Still stopped:")),
    ];
    await print(`${lines.map(printable).join("\n")}\n`);
  });
}
