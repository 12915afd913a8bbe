// The usual preload of an OpenTelemetry user, at its lightest: one small instrumentation and no resource detectors.
import { UndiciInstrumentation } from "@opentelemetry/instrumentation-undici";
import { NodeSDK } from "@opentelemetry/sdk-node";

new NodeSDK({ autoDetectResources: false, instrumentations: [new UndiciInstrumentation()] }).start();
