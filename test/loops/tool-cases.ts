import { createHash } from "node:crypto";

/** Each case is the tool calls of one run. Those that name a public report retell what it describes. */
export const call = (name, args, result, more = {}) => ({ name, args, result, ms: 50, ...more });
export const times = (count, make) => Array.from({ length: count }, (_, n) => make(n)).flat();

const sh = (command, result, more?) => call("bash", { command }, result, more);
const hex = (n, digits) => createHash("sha256").update(`${n}`).digest("hex").slice(0, digits);
const uuid = (n) => hex(n, 32).replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
const clock = (n) => new Date(Date.UTC(2026, 0, 1) + n * 1237 + 1).toISOString();
const edit = (n, result = "Edited src/app.ts") =>
  call("edit", { path: "src/app.ts", text: `fix ${n}` }, result);
const FAILED = { failed: true };

const ERRORS = {
  "plain text": () => "deploy@build-7: Permission denied (publickey).",
  "a JSON error": () => ({ error: { code: 403, message: "Ask an owner first" } }),
  "ok: false": () => ({ ok: false, reason: "locked" }),
  "an exit code": () => ({ stdout: "", stderr: "no route", exitCode: 255 }),
  "JSON in an MCP result": () => ({ content: [{ type: "text", text: '{"status":"error"}' }] }),
  "a traceback": () => `connecting\n${"  at frame\n".repeat(60)}KeyError: 'host'`,
  "a text with a request id and a time": (n) =>
    `[${clock(n)}] HTTP 502 from upstream (request id: ${hex(n, 16)})`,
  "a text that quotes the flag": (n) => `ssh: unknown option '--mode-${n}'`,
  "a dropped line": () => "Connection closed by 10.0.0.7 port 22",
  "another language": () => "错误：没有权限",
};

/** The kind that must be found, and the call by which it must be. */
export const LOOPS = [
  [
    "1,500 waits of 0.1 s",
    "repeated_call",
    5,
    times(1500, () => call("wait", { job: 7 }, "running", { ms: 100 })),
  ],
  [
    "one command 121 times, with a new duration and pid",
    "repeated_call",
    8,
    times(121, (n) =>
      sh("make check", `Nothing to do (pid ${4000 + n * 7}, took ${(0.3 + n / 97).toFixed(2)}s)`),
    ),
  ],
  [
    "the same, with those in JSON",
    "repeated_call",
    8,
    times(121, (n) => sh("make check", { stdout: "Nothing to do", pid: 90 + n, durationMs: 8 + n * 13 })),
  ],
  ...Object.entries(ERRORS).map(([form, error]) => [
    `49 tries with new flags, and one error as ${form}`,
    "retry_storm",
    9,
    times(49, (n) => sh(`ssh --mode-${n} build-7`, error(n))),
  ]),
  [
    "a result with a new time, id and count of tries",
    "repeated_call",
    8,
    times(30, (n) => call("sync", {}, `${clock(n)} sync ${uuid(n)} attempt ${n}: nothing changed`)),
  ],
  [
    "one search in other words",
    "repeated_call",
    8,
    times(30, (n) =>
      call(
        "search",
        { query: ["Lisbon tram fares", "fares of the Lisbon tram?", "tram fares in lisbon"][n % 3] },
        "1. Trams",
      ),
    ),
  ],
  [
    "an edit and its undoing",
    "cycle",
    16,
    times(20, () => [
      edit("on"),
      sh("npm test", "2 tests are red"),
      edit("off"),
      sh("npm test", "3 tests are red"),
    ]),
  ],
  [
    "polls that outlast all patience",
    "repeated_call",
    20,
    times(99, () => sh("sleep 5; cat state", "busy", { ms: 5000 })),
  ],
  [
    "earendil-works/pi 6158: a folder is listed over and over in two ways",
    "repeated_call",
    5,
    [...times(6, () => sh("ls conf", "a.css")), ...times(5, () => sh("ls -la conf", "-rw- a.css"))],
  ],
  [
    "earendil-works/pi 9637: an idle command under a numbered label",
    "repeated_call",
    8,
    times(220, (n) => call("bash", { command: "echo idle", description: `idle${n}` }, "idle")),
  ],
  [
    "superplanehq/superplane 4123: three listing tools that find nothing take turns",
    "cycle",
    9,
    times(30, (n) => call(["resources", "triggers", "parts"][n % 3], {}, [])),
  ],
  [
    "xalgorix/xalgorix 159: one failing command",
    "retry_storm",
    5,
    times(99, () => sh("scan", "no target", FAILED)),
  ],
  [
    "HKUDS/nanobot 3077: the same lines of a history are read again",
    "repeated_call",
    5,
    times(15, () => call("read", { path: "history.jsonl", limit: 50 }, '{"said":"hello"}')),
  ],
  [
    "cline/cline 9933: only a note on progress changes",
    "repeated_call",
    8,
    times(30, (n) => call("read", { path: "a.ts", task_progress: `Looked ${n} times` }, "let a;")),
  ],
  [
    "macanderson/stella 359: a read, an edit that fails and a test that fails",
    "cycle",
    9,
    times(20, () => [
      call("read", { path: "a.rs" }, "fn a()"),
      edit(0, "Error: no match"),
      sh("cargo test", "1 red", FAILED),
    ]),
  ],
  [
    "BaseIntelligence/bounty-challenge 52101: keys come in another order",
    "repeated_call",
    5,
    times(30, (n) => call("grep", n % 2 ? { a: 1, b: 2 } : { b: 2, a: 1 }, "a.ts:1")),
  ],
  [
    "everruns/everruns 2411: edits keep missing their anchor",
    "retry_storm",
    9,
    times(30, (n) =>
      call("edit", { path: "a.ts", old: `let total = ${n};` }, `Text not found in a.ts: let total = ${n};`),
    ),
  ],
  [
    "shaun0927/openchrome 1091: arguments carry a new id and time",
    "repeated_call",
    8,
    times(30, (n) => call("page", { tab: 1, requestId: uuid(n), at: clock(n) }, "<h1>Sign in</h1>")),
  ],
  [
    "alibaba/page-agent 392: one button is clicked for ever",
    "repeated_call",
    5,
    times(30, () => call("click", { index: 4 }, "Clicked")),
  ],
  [
    "muellerberndt/mini-agi 47: a folder is made, and then made again and again",
    "retry_storm",
    7,
    [sh("mkdir out", ""), ...times(30, () => sh("mkdir out", "mkdir: cannot create 'out': it exists"))],
  ],
];

export const HEALTHY = [
  [
    "ten edits, each followed by the same passing lint",
    times(10, (n) => [edit(n), call("lint", {}, "0 errors")]),
  ],
  ["the same in one silent shell", times(10, (n) => [sh(`sed -i s/a/b${n}/ a.ts`, ""), sh("lint", "")])],
  [
    "ten edits, each followed by the same failing test",
    times(10, (n) => [edit(n), call("test", {}, "1 red", FAILED)]),
  ],
  [
    "the same with the failure in plain text",
    times(12, (n) => [edit(n), call("test", {}, "FAILED a.test.ts")]),
  ],
  ["six two-minute waits on a build", times(6, () => call("wait", { job: 7 }, "running", { ms: 120_000 }))],
  [
    "the same, told as errors",
    times(9, () => call("wait", { job: 7 }, "Timed out; still running", { ms: 120_000 })),
  ],
  [
    "a server that is tried every half minute until it is up",
    times(9, () => [sh("curl localhost", "refused", FAILED), sh("sleep 30", "", { ms: 30_000 })]),
  ],
  ["polls that back off", times(9, (n) => call("status", {}, "queued", { ms: 1000 * 2 ** n }))],
  [
    "one command whose count goes down",
    times(40, (n) => sh("make check", `${40 - n} files to go (pid ${n}, took 1.${n}s)`)),
  ],
  ["one command that names a new commit", times(20, (n) => sh("git bisect skip", `now at ${hex(n, 12)}`))],
  ["a tool that only makes ids", times(20, (n) => call("new_id", {}, uuid(n)))],
  ["a benchmark that is run five times", times(5, (n) => sh("bench", `took ${100 + n} ms`))],
  [
    "four tries at one error, and then success",
    [...times(4, (n) => sh(`ssh -${n}`, "Permission denied")), sh("ssh -i key", "hi")],
  ],
  ["six places where a file is not", times(6, (n) => sh(`cat d${n}/conf`, `cat: d${n}/conf: No such file`))],
  ["49 writes with one answer", times(49, (n) => call("send", { id: uuid(n) }, { ok: true, error: null }))],
  [
    "49 writes whose answer mentions errors",
    times(49, (n) => edit(n, "Updated src/error.ts with no errors")),
  ],
  ["49 claims that are all turned down", times(49, (n) => call("reject", { claim: n }, "Claim rejected"))],
  ["49 searches that find nothing", times(49, (n) => call("grep", { pattern: `old${n}` }, "No matches"))],
  [
    "49 logs, each with its own error",
    times(49, (n) => call("read", { path: `${n}.log` }, `ERROR in module m${hex(n, 6)}`)),
  ],
  [
    "issues that differ only in their description",
    times(20, (n) => call("file", { repo: "a", description: `Bug ${n}` }, { id: uuid(n) })),
  ],
  [
    "QwenLM/qwen-code 9733: 150 calls of reading, editing and checking",
    times(50, (n) => [
      call("read", { path: `${n}.ts` }, `let a${n};`),
      edit(n),
      sh("npm test", "All passed"),
    ]),
  ],
  [
    "macanderson/stella 359: a build's output is read between short sleeps",
    times(60, (n) => [
      call("output", { handle: 1 }, `compiled ${n >> 2} crates`),
      sh("sleep 5", "", { ms: 5000 }),
    ]),
  ],
  [
    "xuzhougeng/wisp-science 1063: one script is run on page after page",
    times(12, (n) => [
      call("open", { url: `/journal/${n}` }, "Done"),
      call("run", { script: "title()" }, `Journal ${n}`),
    ]),
  ],
  [
    "bytedance/deer-flow 2517: a batch of pull requests",
    times(60, (n) => sh(`gh pr create -H b${n}`, `/pull/${n}`)),
  ],
  [
    "affaan-m/ECC 2121: long writes that differ only at their end",
    times(12, (n) => call("write", { path: "a.md", text: `${"Intro. ".repeat(900)}${n}` }, "Written")),
  ],
  [
    "browser-use/browser-use 4033: a long page is scrolled",
    times(25, (n) => call("scroll", { down: true }, `Section ${n}`)),
  ],
];
