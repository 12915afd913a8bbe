/** OTLP's enums: each name stands at its number. Protobuf's own JSON printers write the names. */
export const SPAN_KINDS = ["UNSPECIFIED", "INTERNAL", "SERVER", "CLIENT", "PRODUCER", "CONSUMER"].map(
  (kind) => `SPAN_KIND_${kind}`,
);
export const STATUS_CODES = ["UNSET", "OK", "ERROR"].map((code) => `STATUS_CODE_${code}`);

export const STATUS_ERROR = STATUS_CODES.indexOf("STATUS_CODE_ERROR");

/** The number that a name or a number in quotes stands for; 0 for anything else. */
export const enumNumber = (text: string, names: string[]): number =>
  names.includes(text) ? names.indexOf(text) : Number(text) | 0;
