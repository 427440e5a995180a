import { once } from "node:events";
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { parse, stringify } from "yaml";
import { notice } from "../cells/turn/notice.ts";
import { cloister, writeCell } from "./support/cell.ts";
import { startLibrary, startStores } from "./support/library.ts";

it("adds a folder with no cell serving, and finds it again once the store has moved", async () => {
  const [cell, servers] = await Promise.all([writeCell(), startStores()]);
  onTestFinished(() => Promise.all([cell.stop(), servers.stop()]).then(() => {}));
  const folder = join(cell.folder, "papers");
  await mkdir(join(folder, "old"), { recursive: true });
  const files = { "old/a.md": "The quokka smiles.", "b.pdf": "damaged", "c.png": "skipped", ".hidden.txt": "quokka" };
  for (const [name, text] of Object.entries(files)) await writeFile(join(folder, name), text);

  const added = await cell.run(["docs", "add", folder, "--label", "internal", "--readers", "ben", "--json"]);
  expect(added.status).toBe(1);
  expect(added.stderr).toContain("[2/2] papers/old/a.md: 1 passage, internal");
  expect(JSON.parse(added.stdout)).toMatchObject({
    documents: [{ name: "papers/old/a.md", readers: ["ben"] }],
    failed: [{ name: "papers/b.pdf", code: "unsupported_attachment" }],
    skipped: 1,
  });

  await writeFile(cell.config, stringify({ ...parse(await readFile(cell.config, "utf8")), store: servers.store }));
  expect((await cell.run(["store", "migrate"])).status).toBe(0);
  const found = await cell.run(["docs", "search", "smiling", "--user", "ben"]);
  expect(found.stdout).toBe("papers/old/a.md, passage 1 (internal)\nThe quokka smiles.\n");
});

it("follows wrong_cell to the workspace's home, and asks before it deletes", async () => {
  const library = await startLibrary();
  const away = createServer((_request, response) =>
    response
      .writeHead(421, { location: library.folder.url })
      .end(JSON.stringify({ error: notice("wrong_cell", "Away.") })),
  ).listen(0, "127.0.0.1");
  await once(away, "listening");
  onTestFinished(() => library.close().finally(() => away.close()));
  const [url, env] = [
    `http://127.0.0.1:${(away.address() as AddressInfo).port}`,
    { CLOISTER_KEY: await library.keyOf("anna") },
  ];
  const docs = (...args: string[]) => cloister(["docs", ...args, "--url", url], { env });
  const file = join(library.folder.folder, "50% off #1?.txt");
  await writeFile(file, "Text");

  expect((await docs("add", file)).stdout).toBe("Added 1 document.\n");
  const [listed, unasked] = await Promise.all([docs("list"), docs("rm", "50% off #1?.txt")]);
  expect([listed.stdout, unasked.status]).toEqual([expect.stringMatching(/^50% off #1\?\.txt +secret +\* +anna/m), 2]);
  expect(await docs("rm", "50% off #1?.txt", "missing", "--yes")).toMatchObject({
    status: 1,
    stdout: "Deleted 50% off #1?.txt.\n",
  });
});
