import { about, optionalFields, text } from "./parts.ts";

/** The keys under `tls`, wherever a policy names a server. */
export const certificates = optionalFields(() => ({
  ca: about("A PEM file of the authorities to trust.", text),
  cert: about("A PEM file with the client certificate.", text),
  key: about("A PEM file with its key.", text),
  serverName: about("The name that the server's certificate must have.", text),
}));
