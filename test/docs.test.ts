import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { ATTR, parsePolicy } from "../packages/core/index.ts";
import { testProvider } from "./support/provider.ts";
import { repositoryRoot, runNode } from "./support/run-node.ts";

const read = (page) => readFileSync(join(repositoryRoot, page), "utf8");
const manual = readdirSync(join(repositoryRoot, "docs"), { recursive: true }).filter((name) =>
  name.endsWith(".md"),
);
const pages = ["README.md", ...manual.map((name) => `docs/${name}`)];

/** The code of these is run in order, from an installed package, by test/guides. */
const isGuide = (where) => /^docs\/(start\.md|guides\/)/.test(where);

/** A script with no import of its own goes on from the first one on its page. */
const blocksOf = (language) =>
  pages.flatMap((page) => {
    const blocks = [...read(page).matchAll(new RegExp(`^\`\`\`${language}\\n(.*?)^\`\`\``, "gms"))].map(
      ([, code]) => code,
    );
    const whole = (code) => (language === "js" && !code.includes("import ") ? blocks[0] + code : code);
    return blocks.map((code, n) => [`${page}, block ${n + 1}`, whole(code)]);
  });

const anchorsOf = (text) =>
  [...text.matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

describe("the manual", () => {
  test.each(blocksOf("js").filter(([where]) => !isGuide(where)))("%s runs", async (_where, code) => {
    const provider = await testProvider(() => "42");
    const { code: exitCode, stderr } = await runNode(["--input-type=module", "-e", code], {
      env: provider.env,
    });
    expect({ exitCode, stderr, rejected: provider.bill().rejected }).toEqual({
      exitCode: 0,
      stderr: "",
      rejected: 0,
    });
  });

  test.each(blocksOf("yaml"))("%s is a valid policy", (where, text) => {
    expect(() => parsePolicy(text, where)).not.toThrow();
  });

  test.each(pages)("%s has no broken link", (page) => {
    const broken = [...read(page).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)].filter(
      ([, path, anchor]) => {
        const target = path ? join(dirname(page), path) : page;
        return (
          !existsSync(join(repositoryRoot, target)) || (anchor && !anchorsOf(read(target)).includes(anchor))
        );
      },
    );
    expect(broken.map(([link]) => link)).toEqual([]);
  });

  test("the README lists every page, and every attribute is documented", () => {
    expect(manual.filter((name) => !read("README.md").includes(`docs/${name}`))).toEqual([]);
    const documented = (name) =>
      [name, name.replace("runledger.", "")].some((each) =>
        read("docs/attributes.md").includes(`\`${each}\``),
      );
    expect(Object.values(ATTR).filter((name) => !documented(name))).toEqual([]);
  });
});
