import type { LiveView } from "../../live.ts";
import { Card, Title } from "../parts/layout.tsx";

/** An address that stands for all of a machine's is reached by the name that this page was. */
const reachable = (address: string) => address.replace(/^(0\.0\.0\.0|\[::\])(?=:)/, location.hostname);

export function FirstSpan({ intake }: Pick<LiveView, "intake">) {
  const endpoint = `http://${reachable(intake.http)}`;
  const lines = (...all: (string | false)[]) => <pre>{all.filter(Boolean).join("\n")}</pre>;
  const ours = [`export RUNLEDGER_ENDPOINT=${endpoint}`, intake.needsToken && "export RUNLEDGER_TOKEN=TOKEN"];
  return (
    <div class="welcome stack">
      <Title text="No runs yet" />
      <p class="muted">
        Send the spans of an agent. This page fills in a few seconds after its first run ends.
        {intake.needsToken && " Put this processor's token where TOKEN stands."}
      </p>
      <Card
        title="A Node.js agent"
        note="With the runledger package installed. The agent's code stays as it is."
      >
        {lines(...ours, "node --import runledger/register agent.js")}
      </Card>
      <Card title="An agent in any language" note="The whole command is one run.">
        {lines(...ours, "npx runledger exec -- python agent.py")}
      </Card>
      <Card
        title="An agent that already sends OpenTelemetry traces"
        note={`GenAI, OpenInference, OpenLLMetry and AI SDK spans are priced. OTLP over gRPC is taken at ${reachable(intake.grpc)}.`}
      >
        {lines(
          `export OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=${endpoint}/v1/traces`,
          "export OTEL_EXPORTER_OTLP_TRACES_PROTOCOL=http/protobuf",
          intake.needsToken && "export OTEL_EXPORTER_OTLP_TRACES_HEADERS=authorization=Bearer%20TOKEN",
        )}
      </Card>
    </div>
  );
}
