import { parseArgs } from "node:util";
import { countOf } from "../../../services/cli/numbers.ts";
import { UsageError } from "../../../services/config/usage-error.ts";
import { listenersOn } from "../processes.ts";
import type { Target } from "../relay/client.ts";
import { type Texts, textsFrom } from "../text.ts";

export type Settings = {
  wanted(row: string): boolean;
  seconds: number;
  rounds: number;
  texts: Texts;
  vendorPort: number;
  peers: Target[];
  json: boolean;
};

const one = { type: "string" } as const;
const many = { type: "string", multiple: true } as const;

export async function settingsOf(args: string[]): Promise<Settings> {
  const peerOptions = { peer: many, "peer-key": many, "peer-model": many, "peer-header": many, "vendor-port": one };
  const { values } = parseArgs({
    args,
    options: { only: one, seconds: one, rounds: one, text: one, json: { type: "boolean" }, ...peerOptions },
  });
  const peers = new Map(pairsOf("--peer", values.peer).map(([name, url]) => [name, peerAt(name, url)]));
  const each = (
    flag: "peer-key" | "peer-model" | "peer-header",
    set: (peer: Target, value: string) => unknown,
  ): void => {
    for (const [name, value] of pairsOf(`--${flag}`, values[flag])) {
      const peer = peers.get(name);
      if (!peer) throw new UsageError(`--${flag} names ${name}, and no --peer does.`);
      set(peer, value);
    }
  };
  each("peer-key", (peer, key) => Object.assign(peer, { keys: [key] }));
  each("peer-model", (peer, model) => Object.assign(peer, { model }));
  each("peer-header", (peer, header) => Object.assign(peer.headers, headerOf(header)));
  const vendorPort = countOf("--vendor-port", values["vendor-port"]) ?? 0;
  if (vendorPort > 65_535) throw new UsageError("--vendor-port takes a port, up to 65535.");
  if (peers.size > 0 && !vendorPort) throw new UsageError("--peer needs --vendor-port, the port that the peers call.");
  const only = patternOf(values.only ?? "");
  return {
    wanted: (row): boolean => only.test(row),
    seconds: countOf("--seconds", values.seconds) ?? 2,
    rounds: countOf("--rounds", values.rounds) ?? 3,
    texts: await textsFrom(values.text),
    vendorPort,
    peers: [...peers.values()],
    json: values.json ?? false,
  };
}

function patternOf(written: string): RegExp {
  try {
    return new RegExp(written, "i");
  } catch {
    throw new UsageError("--only takes a regular expression.");
  }
}

function pairsOf(flag: string, written: string[] = []): [string, string][] {
  return written.map((pair) => {
    const [, name, value] = /^([^=]+)=(.+)$/.exec(pair) ?? [];
    if (!name || !value) throw new UsageError(`${flag} takes NAME=VALUE, on one line.`);
    return [name, value];
  });
}

function headerOf(written: string): Record<string, string> {
  const [, name, value = ""] = /^([\w-]+):\s*(.*)$/.exec(written) ?? [];
  if (!name) throw new UsageError('--peer-header takes "NAME=header: value".');
  return { [name.toLowerCase()]: value };
}

function peerAt(name: string, address: string): Target {
  if (!/^https?:/.test(address) || !URL.canParse(address)) throw new UsageError(`${name} needs an http or https URL.`);
  const { hostname, port, protocol } = new URL(address);
  const local = /^(localhost|127\.[\d.]+|\[::1])$/.test(hostname);
  const pids = local ? listenersOn(Number(port) || (protocol === "http:" ? 80 : 443)) : [];
  const url = address.replace(/(\/v1)?\/?$/, "");
  return { name, kind: "peer", url, keys: ["benchmark"], model: "frontier", headers: {}, pids };
}
