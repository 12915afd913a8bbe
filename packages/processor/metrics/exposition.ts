export const METRICS_CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8";

export interface Header {
  name: string;
  type: "counter" | "gauge" | "histogram";
  help: string;
}

/** A histogram's samples end in `_bucket`, `_sum` and `_count`. */
export type Sample = readonly [labels: Readonly<Record<string, string>>, value: number, suffix?: string];

const ESCAPES: Record<string, string> = { "\\": "\\\\", '"': '\\"', "\n": "\\n" };

const escapeLabel = (value: string) => value.replace(/[\\"\n]/g, (character) => ESCAPES[character] as string);

/** One metric family in Prometheus's text format. */
export function family({ name, type, help }: Header, samples: Iterable<Sample>): string {
  let text = `# HELP ${name} ${help}\n# TYPE ${name} ${type}\n`;
  for (const [labels, value, suffix = ""] of samples) {
    let pairs = "";
    for (const key in labels) pairs += `${pairs && ","}${key}="${escapeLabel(labels[key] as string)}"`;
    text += `${name}${suffix}${pairs && `{${pairs}}`} ${value === Infinity ? "+Inf" : value}\n`;
  }
  return text;
}

const familyOf = (type: Header["type"]) => (name: string, help: string, samples: number | Iterable<Sample>) =>
  family({ name, type, help }, typeof samples === "number" ? [[{}, samples]] : samples);

/** A number stands for one sample with no labels. */
export const counter = familyOf("counter");
export const gauge = familyOf("gauge");
