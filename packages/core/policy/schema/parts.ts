import * as z from "zod/mini";
import { BadValue, isOff, readCount, readDuration, readFlag, type Written } from "../quantities.ts";
import { fold, nearestWord } from "../spelling.ts";

/** What editors show, kept apart from zod's global registry, which the host shares. */
export const descriptions = z.registry<{ description: string }>();

/** Longer than any name, link or message; it bounds the work of reading one value. */
const MAX_TEXT = 4096;
const MAX_QUANTITY_TEXT = 64;

/** `schema`, after `prepare` has had the input, which may be anything. `Input` is what code may write. */
function prepared<Input, Out>(
  prepare: (input: unknown, context: z.core.ParsePayload) => unknown,
  schema: z.ZodMiniType<Out>,
): z.ZodMiniType<Out, Input> {
  return z.pipe(z.transform(prepare), schema) as z.ZodMiniType<Out> as z.ZodMiniType<Out, Input>;
}

export function about<T extends z.ZodMiniType>(description: string, schema: T): T {
  const described = schema.clone();
  descriptions.add(described, { description });
  return described;
}

/** A scalar that `read` turns into its value, or refuses with a `BadValue`. */
export function scalar<Form extends z.ZodMiniType, Out>(form: Form, read: (value: z.output<Form>) => Out) {
  return z.pipe(
    form,
    z.transform((input: z.output<Form>, context): Out => {
      try {
        if (typeof input === "string" && input.trim() === "") throw new BadValue("left empty");
        if (typeof input === "string" && input.length > MAX_TEXT) {
          throw new BadValue(`it has ${input.length} characters; the limit is ${MAX_TEXT}`);
        }
        return read(input);
      } catch (error) {
        if (!(error instanceof BadValue)) throw error;
        context.issues.push({ code: "custom", message: error.message, input });
        return z.NEVER;
      }
    }),
  );
}

export const text = scalar(z.string(), (value) => value.trim());

export const textLike = (pattern: RegExp, expected: string) =>
  scalar(z.string(), (value) => {
    if (!pattern.test(value.trim())) throw new BadValue(`expected ${expected}`);
    return value.trim();
  });

export const flag = scalar(z.union([z.boolean(), z.string()]), readFlag);

export const aboveZero = (read: (value: Written) => number) => (value: Written) => {
  const amount = read(value);
  if (amount === 0) throw new BadValue("it must be above zero");
  return amount;
};

const written = z.union([z.number(), z.string()]);

export const quantity = (read: (value: Written) => number) => scalar(written, (value) => read(short(value)));

export const period = quantity(aboveZero(readDuration));
export const count = quantity(aboveZero(readCount));

const writtenOrOff = z.union([z.number(), z.string(), z.literal(false), z.literal(Infinity)]);

/** A quantity, or `off` for `Infinity`. */
export const threshold = (read: (value: Written) => number) =>
  scalar(writtenOrOff, (value) => (value === false || isOff(value) ? Infinity : read(short(value))));

function short(value: Written): Written {
  if (String(value).length <= MAX_QUANTITY_TEXT) return value;
  throw new BadValue(`it is too long for a quantity; the limit is ${MAX_QUANTITY_TEXT} characters`);
}

export const textOrOff = z.union([z.string(), z.literal(false)]);

/** `off`, standing for `meaning`, in place of a whole section. */
export const switchedOff = <const Out>(meaning: Out) =>
  scalar(textOrOff, (value) => {
    if (isOff(value)) return meaning;
    throw new BadValue(`${JSON.stringify(value)} is not understood. Write off, or the keys to change`);
  });

export function oneOf<const Word extends string>(...words: [Word, ...Word[]]) {
  const respell = (input: unknown, context: z.core.ParsePayload) => {
    const word = words.find((known) => fold(known) === fold(String(input)));
    if (word) return word;
    const likely = nearestWord(String(input), words);
    const fix = likely ? `Did you mean ${likely}?` : `Write one of: ${words.join(", ")}`;
    context.issues.push({ code: "custom", message: `${JSON.stringify(input)} is not known. ${fix}`, input });
    return z.NEVER;
  };
  return prepared<Word, Word>(respell, z.enum(words));
}

/** The entries of a mapping: a `Map` from a file, or an object from code. */
export function entriesOf(input: unknown): [string, unknown][] | undefined {
  if (input instanceof Map) return [...input];
  return Object.prototype.toString.call(input) === "[object Object]"
    ? Object.entries(input as object)
    : undefined;
}

/** Put before a key that is not ours, so that `__proto__` stays a key like any other. */
export const STRAY = "?";

/**
 * Our own keys, in any letter case and with any word separator. Any other key is a mistake.
 * Every agent loads the schema at start-up, so a section is built only for a policy that has it.
 */
export function fields<Shape extends z.core.$ZodShape>(makeShape: () => Shape) {
  type Fields = z.ZodMiniObject<Shape, z.core.$strict>;
  let built: Fields | undefined;
  let spellings: Map<string, string> | undefined;
  const object = () => (built ??= z.strictObject(makeShape()) as Fields);
  const respell = (input: unknown) => {
    const entries = entriesOf(input);
    if (!entries) return input;
    spellings ??= new Map(Object.keys(object().shape).map((key) => [fold(key), key]));
    const respelt: Record<string, unknown> = {};
    const strays: [string, unknown][] = [];
    for (const [key, value] of entries) {
      const ours = spellings.get(fold(key));
      if (!ours || Object.hasOwn(respelt, ours)) strays.push([key, value]);
      else if (value !== undefined) respelt[ours] = value;
    }
    // Strays are reported by the object itself, so that its other mistakes are reported with them.
    for (const [key, value] of strays) respelt[STRAY + key] = value;
    return respelt;
  };
  return prepared<z.input<Fields>, z.output<Fields>>(respell, z.lazy(object));
}

/** The same keys, each of which may be left out. */
export const optional = <Shape extends z.core.$ZodShape>(shape: Shape) =>
  Object.fromEntries(Object.entries(shape).map(([key, value]) => [key, z.optional(value)])) as {
    [Key in keyof Shape]: z.ZodMiniOptional<Shape[Key]>;
  };

export const optionalFields = <Shape extends z.core.$ZodShape>(makeShape: () => Shape) =>
  fields(() => optional(makeShape()));

/** The user's own names, as a `Map`. They stay as they are written, unless `respell` says otherwise. */
export function named<Value extends z.ZodMiniType>(value: Value, respell = (name: string) => name) {
  const toMap = (input: unknown, context: z.core.ParsePayload) => {
    const entries = entriesOf(input);
    if (!entries) return input;
    const map = new Map(entries.map(([name, settings]) => [respell(name), settings]));
    const message = "a name is set twice, in different letter case. Keep one of the two";
    if (map.size < entries.length) context.issues.push({ code: "custom", message, input });
    return map;
  };
  return prepared<Record<string, z.input<Value>>, Map<string, z.output<Value>>>(
    toMap,
    z.map(z.string(), value),
  );
}

/** A list; one item needs no brackets. */
export const oneOrMore = <Item extends z.ZodMiniType>(item: Item) =>
  z.union([z.readonly(z.array(item)), shorthand(item, (only): readonly z.output<Item>[] => [only])]);

/** A short way to write something, and what it stands for. */
export const shorthand = <Form extends z.ZodMiniType, Out>(
  form: Form,
  expand: (value: z.output<Form>) => Out,
) => z.pipe(form, z.transform(expand));
