import type { Span } from "../kinds.ts";
import { endOfMatch, groupsAt, matchesAt } from "./characters.ts";

const octet = String.raw`(?:25[0-5]|2[0-4]\d|[01]?\d?\d)`;
const ipv4 = new RegExp(String.raw`(?<!\w|\d\.)(?:${octet}\.){3}${octet}(?!\w|\.\w)`, "y");

/** Loopback, masks and whole networks point to no one. */
const impersonal = /127\.|0\.|255\.|\d+\.0\.0\.0/y;
const numbering =
  /(?<=(?:version|\bver|\bv|release|build|firmware|section|chapter|clause|\boid|abschnitt|kapitel|§|==|[~^])["']?[ .:=(]{0,3}["']?)/iy;

const ipv6Ahead = /:[\da-f]{0,4}:|::/iy;
const ipv6Start = /(?<=(?<![\w.]|[\da-f:]:)([\da-f]{0,4})):/iy;
const ipv6Run = /[\da-f]{0,4}(?::[\da-f]{0,4}){2,7}(?:(?:\.\d{1,3}){3})?(?![\w]|:[\w:])/iy;

export function ipv4At(text: string, start: number): Span | undefined {
  const end = endOfMatch(ipv4, text, start);
  if (end < 0 || matchesAt(impersonal, text, start) || matchesAt(numbering, text, start)) return undefined;
  return { start, end, type: "IP" };
}

/** `at` is the address's first colon. */
export function ipv6Around(text: string, at: number): Span | undefined {
  if (!matchesAt(ipv6Ahead, text, at)) return undefined;
  const head = groupsAt(ipv6Start, text, at)?.[1];
  if (head === undefined) return undefined;
  const start = at - head.length;
  const address = groupsAt(ipv6Run, text, start)?.[0].replace(/(?<!:):$/, "");
  return address && isIpv6(address) ? { start, end: start + address.length, type: "IP" } : undefined;
}

function isIpv6(address: string): boolean {
  // Slices such as `a[1::2]` and paths such as `face::add` parse as addresses too.
  if (!/[\da-f]{4}/i.test(address) || !/\d/.test(address) || !/[\da-f]:+[\da-f]/i.test(address)) return false;
  return !address.includes("127.0.0.1") && URL.canParse(`http://[${address}]`);
}
