import { budgetErrorIn } from "../../run/budget-error.ts";
import type { Runtime } from "../../run/runtime.ts";
import type { Leases } from "../../sharing/leases/leases.ts";
import { acceptLeasesOn, callWithLease, type McpClient, type McpTransport } from "../leases/over-mcp.ts";
import type { Hook } from "../loading/hook.ts";
import { hookedTool, REFUSED } from "./hooked-tool.ts";

interface McpRequest {
  method: string;
  params?: { name?: string; arguments?: unknown; _meta?: Record<string, unknown> };
}

interface McpResult {
  content?: unknown;
  isError?: boolean;
  _meta?: Record<string, unknown>;
}

type Send = (this: McpClient, request: McpRequest, ...rest: unknown[]) => Promise<McpResult>;

const meterCalls = (leases: Leases, send: Send): Send =>
  function (request, ...rest) {
    if (request.method !== "tools/call") return send.call(this, request, ...rest);
    return meterCall(leases.runtime, request, () =>
      callWithLease(leases, this, request, (sent) => send.call(this, sent, ...rest)),
    );
  };

async function meterCall(
  runtime: Runtime,
  request: McpRequest,
  send: () => Promise<McpResult>,
): Promise<McpResult> {
  const { name = "", arguments: args } = request.params ?? {};
  const failed = (result: McpResult) => result.isError === true;
  try {
    return await hookedTool(
      runtime,
      { name: asCalled(name, runtime.scope.tool?.name), args, seenBy: "mcp", failed },
      send,
    );
  } catch (error) {
    if (!budgetErrorIn(error)) throw error;
    // The protocol's own way to tell a model that a call failed.
    return { content: [{ type: "text", text: REFUSED }], isError: true };
  }
}

const plain = (name: string) => name.replace(/[^a-z0-9]/gi, "_");

/** Adapters prefix a tool with its server's name and replace punctuation. It is still one call. */
function asCalled(name: string, around: string | undefined): string {
  return around !== undefined && `_${plain(around)}`.endsWith(`_${plain(name)}`) ? around : name;
}

type Connect = (this: object, transport: McpTransport, ...rest: unknown[]) => Promise<void>;

const acceptLeases = (leases: Leases, connect: Connect): Connect =>
  async function (transport, ...rest) {
    await connect.call(this, transport, ...rest);
    acceptLeasesOn(leases, transport);
  };

const inVersion1 = (file: string) => ({
  package: "@modelcontextprotocol/sdk",
  files: { esm: `dist/esm/${file}`, cjs: `dist/cjs/${file}` },
});
const files = { esm: "dist/index.mjs", cjs: "dist/index.cjs" };

export function mcp(leases: Leases): Hook[] {
  const client = { className: "Client", methods: { request: (send: Send) => meterCalls(leases, send) } };
  const server = {
    className: "Server",
    methods: { connect: (connect: Connect) => acceptLeases(leases, connect) },
  };
  return [
    { ...client, ...inVersion1("client/index.js") },
    { ...server, ...inVersion1("server/index.js") },
    { ...client, package: "@modelcontextprotocol/client", files },
    { ...server, package: "@modelcontextprotocol/server", files },
  ];
}
