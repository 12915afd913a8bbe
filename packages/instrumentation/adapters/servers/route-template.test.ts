import fc from "fast-check";
import { expect, test } from "vitest";
import { pathIn } from "./route.ts";
import { RouteTemplates } from "./route-template.ts";

test.each([
  ["/", "/"],
  ["/api/v1/chat/", "/api/v1/chat"],
  ["/threads/42/messages", "/threads/:id/messages"],
  ["/runs/0b9e4f6c-2d1a-4c3b-9e8f-7a6b5c4d3e2f", "/runs/:id"],
  ["/users/ada%40example.com", "/users/:id"],
])("%s is named %s", (path, template) => {
  expect(new RouteTemplates().of(path)).toBe(template);
});

test("slugs become an id once there are many, and known words stay", () => {
  const templates = new RouteTemplates();
  const names = Array.from({ length: 100 }, (_, n) =>
    templates.of(`/posts/${String(n).replace(/\d/g, (d) => "abcdefghij"[d])}`),
  );
  expect(new Set(names).size).toBe(33);
  expect([templates.of("/posts/a"), templates.of("/chat")]).toEqual(["/posts/a", "/chat"]);
});

test("no paths make more than a bounded number of names", () => {
  const templates = new RouteTemplates();
  const paths = fc.sample(fc.array(fc.stringMatching(/^[a-f]{1,2}$/), { maxLength: 12 }), {
    numRuns: 20_000,
    seed: 1,
  });
  expect(new Set(paths.map((words) => templates.of(words.join("/")))).size).toBeLessThanOrEqual(1026);
});

test.each(["/research?q=1", "/x/../research", "http://shop.example/research"])(
  "%s is the path /research",
  (target) => {
    expect(pathIn(target)).toBe("/research");
  },
);
