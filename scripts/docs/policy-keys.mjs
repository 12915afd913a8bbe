import { readFileSync } from "node:fs";
import { explainClass } from "../../dist/core/policy/explain.js";
import { USUAL_DECAY } from "../../dist/core/policy/layers.js";
import { definePolicy } from "../../dist/core/policy/policy.js";
import { USUAL_UPSTREAMS } from "../../dist/core/policy/schema/gate.js";
import { DAY_MS, USUAL_RETENTION } from "../../dist/processor/store/questions/index.js";
import { code, prose, table } from "./markdown.mjs";

/** A table in the page, such as `<!-- keys: ladder confidence -->`, and the keys whose rows it gets. */
const TABLE = /(<!-- keys: ([\w ]+) -->)\n.*?(<!-- end -->)/gs;

/** The defaults, from the code that applies them. */
function readDefaults() {
  const policy = definePolicy({});
  const { processor } = policy;
  return {
    ...Object.fromEntries(explainClass(policy, undefined).map(({ key, value }) => [key, value])),
    "decay.KIND.share": `${USUAL_DECAY.share * 100}%`,
    "decay.KIND.rate": `${USUAL_DECAY.rate * 100}%`,
    boundary: policy.boundary,
    timezone: policy.timezone,
    acceptBaggage: policy.acceptBaggage,
    "pool.whenDown": policy.pool.whenDown,
    "gate.upstreams": USUAL_UPSTREAMS.map(([name]) => name).join(", "),
    "processor.maxBatchSize": `${processor.maxBatchBytes / 2 ** 20}MiB`,
    "processor.maxSpoolSize": `${processor.maxSpoolBytes / 2 ** 30}GiB`,
    "processor.maxLabelValues": processor.maxLabelValues,
    "retention.totals": `${USUAL_RETENTION.totalsMs / DAY_MS}d`,
    "retention.steps": `${USUAL_RETENTION.stepsMs / DAY_MS}d`,
  };
}

/** The forms that a value can take, with a list standing for its items. */
const formsOf = (schema) => (schema.anyOf ?? (schema.items && [schema.items]))?.flatMap(formsOf) ?? [schema];

/** A key and those under it. A key that is only a section has no row. */
function keysIn(key, schema) {
  const forms = formsOf(schema);
  const section = forms.find((form) => form.properties);
  const named = forms
    .flatMap((form) => (form.additionalProperties ? formsOf(form.additionalProperties) : []))
    .find((form) => form.properties);
  const prefix = named ? `${key}.${["kinds", "decay"].includes(key) ? "KIND" : "NAME"}` : key;
  const under = Object.entries((section ?? named)?.properties ?? {}).flatMap(([name, child]) =>
    keysIn(`${prefix}.${name}`, child),
  );
  const choices = forms.find((form) => form.enum)?.enum.map(code);
  const meaning = prose(schema.description) + (choices ? ` One of ${choices.join(", ")}.` : "");
  const isOnlySection = under.length > 0 && forms.every((form) => form.type === "object");
  return isOnlySection ? under : [{ key, meaning }, ...under];
}

/** Fills in the page's tables, and throws if a key of the schema is in none. */
export function withPolicyKeys(page) {
  const { $schema, defaults, classes, ...top } = JSON.parse(
    readFileSync("dist/schema.json", "utf8"),
  ).properties;
  const schemas = { ...classes.additionalProperties.properties, ...top };
  const unplaced = new Set(Object.keys(schemas));
  const usual = readDefaults();
  const filled = page.replace(TABLE, (_, start, names, end) => {
    const rows = names.split(" ").flatMap((name) => {
      if (!unplaced.delete(name)) throw new Error(`docs/policy.md names ${name} twice, or it is no key.`);
      return keysIn(name, schemas[name]).map(({ key, meaning }) => [
        code(key),
        key in usual ? code(usual[key]) : "",
        meaning,
      ]);
    });
    return [start, table(["Key", "Default", "Meaning"], rows), end].join("\n\n");
  });
  if (unplaced.size > 0)
    throw new Error(`Add ${[...unplaced].join(", ")} to a <!-- keys: --> line in docs/policy.md.`);
  return filled;
}
