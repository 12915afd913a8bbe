import type { Dialect } from "./dialect.ts";

/** OpenTelemetry's conventions for any service. */
export const general: Dialect = {
  id: 5,
  roles: {},
  fields: {
    service: ["service.name"],
    serviceVersion: ["service.version"],
    route: ["http.route"],
    method: ["http.request.method", "http.method"],
    user: ["user.id", "enduser.id"],
    errorType: ["error.type"],
  },
};
