// Writes the JSON Schema that editors use for runledger.yaml.
import { writeFileSync } from "node:fs";
import { toJSONSchema } from "zod/mini";
import { descriptions } from "../../dist/core/policy/schema/parts.js";
import { policySchema } from "../../dist/core/policy/schema/policy.js";

const isInfinity = (schema) => schema._zod.def.values?.includes(Infinity);

function convert(schema) {
  const { $schema: _, ...converted } = toJSONSchema(schema, {
    target: "draft-7",
    io: "input",
    metadata: descriptions,
    unrepresentable: "any",
    override({ zodSchema, jsonSchema }) {
      const { def } = zodSchema._zod;
      // The user's names are read into a Map, but written as an object.
      if (def.type === "map")
        Object.assign(jsonSchema, { type: "object", additionalProperties: convert(def.valueType) });
      // Only code can write Infinity.
      if (def.type === "union" && jsonSchema.anyOf)
        jsonSchema.anyOf = jsonSchema.anyOf.filter((_, i) => !isInfinity(def.options[i]));
      delete jsonSchema.readOnly;
    },
  });
  return converted;
}

const schema = {
  $schema: "http://json-schema.org/draft-07/schema#",
  title: "Runledger policy",
  ...convert(policySchema),
};
writeFileSync("dist/schema.json", `${JSON.stringify(schema)}\n`);
