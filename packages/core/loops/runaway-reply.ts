import type { Call } from "./call.ts";
import type { LoopDetector, Sighting } from "./detector.ts";

/** One reply says the same things over and over. */
export class RunawayReply implements LoopDetector {
  see(call: Call): Sighting | undefined {
    const { name, gist } = call.step;
    if (gist?.sign !== "repetition") return undefined;
    return {
      kind: "runaway_reply",
      subject: name,
      calls: [call],
      describe: (count) =>
        `${name} kept repeating itself within ${count === 1 ? "one reply" : `${count} replies`}`,
    };
  }
}
