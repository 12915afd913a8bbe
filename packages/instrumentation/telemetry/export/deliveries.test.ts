import { expect, test } from "vitest";
import { Deliveries } from "./deliveries.ts";
import { readExportSettings } from "./settings.ts";

const refused = Object.assign(new Error("connect failed"), { code: "ECONNREFUSED" });
const unauthorised = Object.assign(new Error("Unauthorized"), { code: 401 });

/** What is said when batches for the target that `env` gives end in these ways. */
async function warningsFor(env, ...errors) {
  const warnings = [];
  const { traces, processor } = readExportSettings(env, () => {});
  const send = async () => {
    const error = errors.shift();
    if (error) throw error;
  };
  const deliveries = new Deliveries(
    () => ({ send }),
    (message) => warnings.push(message),
  );
  while (errors.length > 0) await deliveries.send(processor ?? traces[0], []);
  return warnings;
}

test("with no export settings, it is no fault that no processor is running", async () => {
  expect(await warningsFor({}, refused)).toEqual([]);
  expect(await warningsFor({ OTEL_SERVICE_NAME: "support" }, refused)).toEqual([]);
});

test.each([
  ["RUNLEDGER_ENDPOINT names it", { RUNLEDGER_ENDPOINT: "http://localhost:4318" }, [refused]],
  ["an OTEL_* endpoint names it", { OTEL_EXPORTER_OTLP_ENDPOINT: "http://localhost:4318" }, [refused]],
  ["an exporter is named", { OTEL_TRACES_EXPORTER: "otlp" }, [refused]],
  ["it turns the spans away", {}, [unauthorised]],
  ["it has taken spans before", {}, [undefined, refused]],
])("a failing endpoint is warned of if %s", async (_, env, errors) => {
  expect(await warningsFor(env, ...errors)).toEqual([expect.stringContaining("could not export spans")]);
});
