/** An error's class. Its message may quote a prompt, so that is never recorded. */
export const errorType = (error: unknown): string => (error instanceof Error ? error.name : "_OTHER");
