import type { LookupAddress, LookupOptions } from "node:dns";
import type { LookupFunction } from "node:net";
import ipaddr from "ipaddr.js";

export type Resolver = (hostname: string, options: LookupOptions & { all: true }) => Promise<LookupAddress[]>;

const privateRanges = new Set(["loopback", "private", "uniqueLocal", "carrierGradeNat"]);

/** The metadata services of clouds that lie inside those ranges. The others are link-local. */
const metadata = ["100.100.100.200/32", "fd00:ec2::/32", "fd20:ce::254/128", "fd00:c1::a9fe:a9fe/128"].map((range) =>
  ipaddr.parseCIDR(range),
);

export function isPrivate(address: string): boolean {
  if (!ipaddr.isValid(address)) return false;
  const parsed = ipaddr.process(address);
  if (metadata.some((range) => range[0].kind() === parsed.kind() && parsed.match(range))) return false;
  return privateRanges.has(parsed.range());
}

export function isLoopback(address: string): boolean {
  return ipaddr.isValid(address) && ipaddr.process(address).range() === "loopback";
}

/** The socket connects to what this returns, so a name cannot resolve one way for the check and another for the call. */
export function lookupAmong(admits: (address: string) => boolean, resolve: Resolver): LookupFunction {
  return (hostname, options, done): void => {
    resolve(hostname, { ...options, all: true }).then(
      (found) => {
        const admitted = found.filter(({ address }) => admits(address));
        const [first] = admitted;
        if (!first) done(Object.assign(new Error("The address is not private."), { code: "ADDRESS_NOT_PRIVATE" }), []);
        else if (options.all) done(null, admitted);
        else done(null, first.address, first.family);
      },
      (error) => done(error, []),
    );
  };
}
