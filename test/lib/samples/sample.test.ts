import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { sample } from "../../../lib/index.ts";
import { addressOf, CATALOGUE } from "../../../lib/samples/catalogue.ts";
import { describeWith, scratchFolder, TRACES } from "../../support/needs.ts";

describeWith([TRACES], "sample", () => {
  const folder = scratchFolder();
  let count = 0;
  beforeEach(() => {
    vi.stubEnv("TRACEBOOK_HOME", join(folder, String(count++)));
    vi.stubEnv("TRACEBOOK_SAMPLES", "");
    vi.stubEnv("TRACEBOOK_SAMPLES_URL", "file:///nowhere");
  });

  async function serve(body: () => Buffer) {
    const asked: string[] = [];
    const server = createServer(
      (request, response) => (asked.push(request.url!), response.end(body())),
    ).listen(0, "127.0.0.1");
    await once(server, "listening");
    onTestFinished(() => void server.close());
    vi.stubEnv("TRACEBOOK_SAMPLES_URL", `http://127.0.0.1:${(server.address() as any).port}`);
    return asked;
  }

  test("finds our own, and lists the names for a wrong one", async () => {
    expect(await sample("tour.json.gz")).toBe(await sample("tour"));
    await expect(sample("../../package")).rejects.toThrow(/The samples are .*tour.*bert-h100/);
  });

  test("every public one has the corpus's checksum, repository, commit and path", async () => {
    vi.stubEnv("TRACEBOOK_SAMPLES", TRACES.path);
    const sources = readFileSync(join(TRACES.path, "README.md"), "utf8");
    for (const { name, source, path } of CATALOGUE) {
      expect(await sample(name)).toBe(join(TRACES.path, `kineto/${name}.json.gz`));
      expect(sources).toContain(`| ${source.repository} | ${source.commit} | ${source.licence} |`);
      expect(sources).toContain(`@${source.commit.slice(0, 7)} \`${path}\``);
    }
  });

  test("downloads once, with credit, and again if the copy is damaged", async () => {
    const real = readFileSync(join(TRACES.path, "kineto/bert-h100.json.gz"));
    const asked = await serve(() => real);
    const said = vi.spyOn(console, "log").mockImplementation(() => {});
    const path = await sample("bert-h100");
    expect([await sample("bert-h100"), asked]).toEqual([
      path,
      [new URL(addressOf(CATALOGUE.find(({ name }) => name === "bert-h100")!)).pathname],
    ]);
    expect(said.mock.calls).toEqual([[expect.stringMatching(/AMD-AGI\/TraceLens.*MIT/)]]);
    writeFileSync(path, "cut");
    expect(readFileSync(await sample("bert-h100")).equals(real)).toBe(true);
  });

  test("says which file to put where when offline, and takes no other file for it", async () => {
    const where = /Get \S+gaunernst\S+ another way, and save it as \S+samples\/bert-h100\.json\.gz/;
    await expect(sample("bert-h100")).rejects.toThrow(where);
    await serve(() => Buffer.from("<html>Please sign in"));
    await expect(sample("bert-h100")).rejects.toThrow("wrong checksum");
    mkdirSync(join(folder, "given"));
    writeFileSync(join(folder, "given/bert-h100.json.gz"), "{}");
    vi.stubEnv("TRACEBOOK_SAMPLES", join(folder, "given"));
    await expect(sample("bert-h100")).rejects.toMatchObject({ code: "damaged" });
  });
});
