import { Client } from "undici";
import { median } from "../measures.ts";
import { prose } from "../text.ts";

const loads = [
  { name: "2 KB", bytes: 2000, stream: false },
  { name: "2 KB, streamed", bytes: 2000, stream: true },
  { name: "20 KB", bytes: 20_000, stream: false },
];

/** One client sends each turn in alternation to the cell that answers it, to one that must forward it, and likewise to two bare processes. */
export async function measureHop(urls: string[], key: string, turns: number): Promise<void> {
  const clients = urls.map((url) => new Client(url));
  const headers = { authorization: `Bearer ${key}` };
  let sent = 0;
  const timed = async (client: Client, { bytes, stream }: (typeof loads)[number]): Promise<number> => {
    const body = JSON.stringify({
      model: "frontier",
      stream,
      messages: [{ role: "user", content: prose(bytes, ++sent) }],
    });
    const startMs = performance.now();
    const response = await client.request({ method: "POST", path: "/v1/chat/completions", headers, body });
    const text = await response.body.text();
    if (response.statusCode !== 200 || response.headers["x-cloister-cell"] === "us-1") throw new Error(text);
    return performance.now() - startMs;
  };
  console.log(`\nMedian milliseconds for a whole turn, of ${turns} each, after as many to warm up\n`);
  console.log("| Prompt | Direct | Forwarded | The hop | A bare hop |\n|---|---|---|---|---|");
  for (const load of loads) {
    const times = clients.map((): number[] => []);
    for (let turn = 0; turn < 2 * turns; turn++) {
      for (const [at, client] of clients.entries()) times[at]?.push(await timed(client, load));
    }
    const [direct = 0, forwarded = 0, back = 0, front = 0] = times.map((all) => median(all.slice(turns)));
    console.log(
      `| ${load.name} | ${direct.toFixed(2)} | ${forwarded.toFixed(2)} | ${(forwarded - direct).toFixed(2)} | ${(front - back).toFixed(2)} |`,
    );
  }
  await Promise.all(clients.map((client) => client.close()));
}
