import { request } from "node:http";

/** Calls a cell as the console's pages do, with a jar for its cookies. */
export class Visitor {
  readonly cookies = new Map<string, string>();
  url: string;
  workspace = "legal";

  constructor(url: string) {
    this.url = url;
  }

  /** A header that is set to the empty string is left out. Unlike `fetch`, it can name another host. */
  send(path: string, body?: unknown, more: Record<string, string> = {}, method = body === undefined ? "GET" : "POST") {
    const cookie = [...this.cookies].map((pair) => pair.join("=")).join("; ");
    const all = { cookie, "x-cloister-csrf": "1", "x-cloister-workspace": this.workspace, ...more };
    const headers = Object.fromEntries(Object.entries(all).filter(([, value]) => value));
    return new Promise<Response>((resolve, reject) => {
      const sent = request(new URL(path, this.url), { method, headers, agent: false }, async (answer) => {
        for (const line of answer.headers["set-cookie"] ?? []) {
          const [, name, value] = /^([^=]+)=([^;]*)/.exec(line)!;
          if (value) this.cookies.set(name!, value);
          else this.cookies.delete(name!);
        }
        const pairs = Object.entries(answer.headers).map(([name, value]): [string, string] => [name, String(value)]);
        const bytes = Buffer.concat(await answer.toArray());
        resolve(new Response(bytes.length ? bytes : null, { status: answer.statusCode!, headers: pairs }));
      });
      sent.on("error", reject).end(typeof body === "object" ? JSON.stringify(body) : body);
    });
  }

  async status(...call: Parameters<Visitor["send"]>) {
    return (await this.send(...call)).status;
  }

  async json(...call: Parameters<Visitor["send"]>) {
    return JSON.parse(await (await this.send(...call)).text());
  }

  redeem(link: string, headers: Record<string, string> = {}) {
    return this.send("/auth/link", { token: link.trim().split("#link=")[1] }, headers);
  }
}
