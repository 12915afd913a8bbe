import { InvalidArgumentError } from "commander";

/** Makes an option's parser of a function that throws, so that its message is printed with the option's name. */
export function optionParser<Value>(read: (text: string) => Value): (text: string) => Value {
  return (text) => {
    try {
      return read(text);
    } catch (error) {
      throw new InvalidArgumentError((error as Error).message);
    }
  };
}

/** The parser of an option that may be given several times. */
export const repeated = (value: string, earlier: string[] = []): string[] => [...earlier, value];
