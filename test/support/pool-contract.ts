import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { figuresIn, openPool, THIS_SERVER } from "../../packages/pool/index.ts";

export function testPool(location) {
  const pool = openPool(location);
  onTestFinished(() => pool.close());
  return pool;
}

const USUAL = {
  key: "c",
  keepMs: 60_000,
  holder: "a",
  part: 0,
  unspent: 0,
  returning: 0,
  now: 1000,
  until: 2000,
};

export const drawOf = (given) => ({
  type: "draw",
  ...USUAL,
  limit: 1000,
  need: 0,
  want: 0,
  spare: 0,
  ...given,
});

/** What every kind of pool does alike. `locate` gives an empty one. */
export function poolContract(locate) {
  const open = async () => {
    const pool = testPool(await locate());
    const read = (key = "c", more = {}) => pool.send({ type: "read", key, ...more });
    const write = (key, fields, keepMs = 60_000) => pool.send({ type: "write", key, keepMs, fields });
    return { pool, read, write, draw: (given) => pool.send(drawOf(given)) };
  };

  test("a draw gets its need, half of what is free at most for its want, and a little to spare", async () => {
    const { draw } = await open();
    expect(await draw({ need: 10, want: 900, spare: 900 })).toEqual({
      granted: 531,
      free: 469,
      returning: 0,
      spent: 0,
      added: 0,
    });
    expect(await draw({ holder: "b", need: 400, want: 400 })).toMatchObject({ granted: 400, returning: 531 });
  });

  test("a need that others may yet meet gets nothing, and one that they cannot gets what is left", async () => {
    const { draw } = await open();
    await draw({ part: 900, unspent: 200, returning: 150 });
    expect(await draw({ holder: "b", need: 250 })).toMatchObject({ granted: 0, free: 100, spent: 700 });
    expect(await draw({ holder: "b", need: 251 })).toMatchObject({ granted: 100, free: 0 });
  });

  test("a statement that is repeated counts once, and holders at once never pass the limit", async () => {
    const { draw, read } = await open();
    await Promise.all([draw({ part: 300 }), draw({ part: 300 })]);
    const grants = await Promise.all(
      Array.from({ length: 50 }, (_, n) => draw({ holder: `h${n}`, need: 35 })),
    );
    expect(grants.filter(({ granted }) => granted > 0)).toHaveLength(20);
    expect((await read()).drawn).toBe("1000");
  });

  test("what a silent holder had open becomes an estimate, which it corrects if it returns", async () => {
    const { draw, read } = await open();
    await draw({ part: 100, unspent: 40, returning: 40 });
    expect(figuresIn(await read(), 1999)).toMatchObject({ spent: 60, estimated: 0 });
    expect(figuresIn(await read(), 2000)).toMatchObject({ spent: 100, estimated: 40 });
    expect(await draw({ holder: "b", now: 2000 })).toMatchObject({ spent: 100, returning: 0 });
    expect(figuresIn(await read(), 2000)).toMatchObject({ spent: 100, estimated: 40 });
    await draw({ part: 70, now: 3000 });
    expect(figuresIn(await read(), 3000)).toMatchObject({ spent: 70, estimated: 0 });
  });

  test("a claim succeeds for one value, and adds once", async () => {
    const { pool, draw } = await open();
    const claim = (value) =>
      pool.send({ type: "claim", key: "c", keepMs: 60_000, field: "f", value, adds: 50 });
    expect([await claim("x"), await claim("x"), await claim("y")]).toEqual([true, true, false]);
    expect(await draw({})).toMatchObject({ free: 1050, added: 50 });
  });

  test("a pot has its own limit, and gives nothing once it is taken away", async () => {
    const { draw, read, write } = await open();
    await write("c", { limit: "100", drawn: "0", server: THIS_SERVER });
    expect(await draw({ limit: undefined, need: 70 })).toMatchObject({ granted: 70, free: 30 });
    expect(await read("c", { remove: true })).toMatchObject({ drawn: "70" });
    expect(await draw({ limit: undefined, need: 1 })).toMatchObject({ granted: 0, free: -1 });
    expect(await read()).toEqual({});
  });

  test("names stay text, and records are listed by how they begin", async () => {
    const { pool, read, write } = await open();
    const names = ["", "a*", "a\0b", "{x}", "ü😀", 'q"\\\n', "__proto__"];
    for (const name of names) await write(`l[1]*:${name}`, { [`f${name}`]: `v${name}`, gone: "1" });
    await write("l1:other", { f: "v" });
    for (const name of names) await write(`l[1]*:${name}`, { gone: null });
    expect((await pool.send({ type: "list", key: "l[1]*:" })).sort()).toEqual(
      names.map((name) => `l[1]*:${name}`).sort(),
    );
    for (const name of names) expect(await read(`l[1]*:${name}`)).toEqual({ [`f${name}`]: `v${name}` });
    expect(await read("l1:other", { fields: ["f", "g"] })).toEqual({ f: "v" });
  });

  test("a record goes when its time has passed", async () => {
    const { pool, read, write } = await open();
    await write("brief", { f: "v" }, 20);
    await expect.poll(() => read("brief")).toEqual({});
    expect(await pool.send({ type: "list", key: "brief" })).toEqual([]);
    await write("brief", { g: "w" });
    expect(await read("brief")).toEqual({ g: "w" });
  });

  test("a blocking write comes after those sent before it", async () => {
    const { pool, draw, read } = await open();
    await read();
    const earlier = draw({ part: 500 });
    expect(pool.sendNow([drawOf({ part: 6 })])).toMatchObject([{ spent: 6 }]);
    await earlier;
    expect((await read()).drawn).toBe("6");
  });

  test("any draws are answered as in memory, exactly, up to millions of dollars", async () => {
    const [{ pool }, memory] = [await open(), testPool({ type: "memory" })];
    const money = fc.oneof(fc.nat(100), fc.integer({ min: 0, max: 1e14 }));
    const step = fc.record({
      holder: fc.constantFrom("a", "b", "c"),
      now: fc.nat(9),
      until: fc.nat(9),
      spent: money,
      unspent: money,
      need: money,
      want: money,
      spare: money,
    });
    for (const [n, steps] of fc
      .sample(fc.array(step, { minLength: 6 }), { seed: 1, numRuns: 25 })
      .entries()) {
      for (const { spent, ...given } of steps) {
        const command = drawOf({
          ...given,
          key: `k${n}`,
          limit: 3e14 + 1,
          part: spent + given.unspent,
          returning: given.unspent,
        });
        expect(await pool.send(command)).toEqual(await memory.send(command));
      }
    }
  });
}
