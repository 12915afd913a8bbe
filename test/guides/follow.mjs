// Follows one guide from top to bottom in the working folder, against the scripted provider, and prints what came of it.
// A block whose first line is a comment with a path is saved there, and each `sh` block is run.
// It runs in namespaces of its own, so the guide's ports are free and its servers end with it.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { startProvider } from "../../examples/scripted-provider/index.mjs";

const guide = readFileSync(process.argv[2], "utf8");

/** A model that uses a tool for as long as it may. */
function script({ tools, toolsOff, toldToAnswer, turn }) {
  if (toolsOff || toldToAnswer) return { text: "My answer.", outputTokens: 200 };
  return tools.includes("Read")
    ? {
        toolCalls: [{ name: "Read", arguments: { file_path: `${process.cwd()}/${turn}.txt` } }],
        outputTokens: 3000,
      }
    : { toolCalls: [{ name: tools[0], arguments: { query: `try ${turn}` } }], outputTokens: 200 };
}
const provider = await startProvider({ script });

const PRELUDE = `set -em
until_listening() {
  until ss -Hltnp | grep -qE "pid=($(pgrep -d '|' -g "$1")),"; do kill -0 "$1"; sleep 0.2; done
}
# A development server takes a moment to notice a new route.
curl() {
  for _ in $(seq 100); do
    reply=$(command curl -w '%{http_code}' "$@")
    [[ $reply == *404 ]] || break
    sleep 0.2
  done
  printf %s "\${reply%???}"
}
until_stored() {
  until [ "$(node_modules/.bin/runledger report --json 2>/dev/null | grep -o '"traceId"' | wc -l)" -ge "$1" ]; do sleep 1; done
}`;

/** A reader takes a moment between blocks. In its place, wait for this many runs to be stored before each block that reads them. */
const storedRuns = JSON.parse(process.argv[3]);
const READS_RUNS = /runledger (report|suggest|compare)|\/metrics/;

function shellFor(language, code) {
  if (language === "sh") {
    const commands = code
      .replace(/^(npm|pip) install .*/gm, "")
      .replace(/ &$/gm, " >&2 &\nuntil_listening $!");
    return READS_RUNS.test(code) ? `until_stored ${storedRuns.shift()}\n${commands}` : commands;
  }
  const [, path] = /^(?:\/\/|#) (\S+)\n/.exec(code);
  const toProvider = language === "yaml" ? `gate: { upstreams: { openai: "${provider.url}" } }\n` : "";
  mkdirSync(dirname(path), { recursive: true });
  return `cat > '${path}' <<'END_OF_FILE'\n${code}${toProvider}END_OF_FILE`;
}

const blocks = [...guide.matchAll(/^```(\w+)\n(.*?)^```/gms)].map(([, language, code]) =>
  shellFor(language, code),
);
writeFileSync("guide.sh", [PRELUDE, ...blocks].join("\n"));
const shell = spawn("bash", ["-c", "bash guide.sh > printed.txt"], {
  env: { ...process.env, ...provider.env },
  stdio: ["ignore", "ignore", "inherit"],
});
const [code] = await once(shell, "exit");
console.log(JSON.stringify({ code, printed: readFileSync("printed.txt", "utf8"), bill: provider.bill() }));
await provider.close();
