// The export thread for OTLP over HTTP and the console.
import { httpSender } from "./http-sender.ts";
import { serve } from "./serve.ts";

serve(httpSender);
