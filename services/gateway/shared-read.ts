import { create, fromBinary, toBinary } from "@bufbuild/protobuf";
import type { Member } from "../../cells/fabric/member.ts";
import { QueryRequestSchema } from "../../proto/cloister/fabric/v1/fabric_pb.ts";
import { type Peers, single } from "../fabric/peers.ts";

const timeoutMs = 10_000;

/** A read that other cells can make of this one, and this of them, as the holder of a key. */
export function sharedRead<Output>(
  peers: Peers | undefined,
  method: string,
  read: (key: string | undefined, input: unknown) => Promise<Output>,
): (from: Member, key: string | undefined, input: unknown) => Promise<Output> {
  peers?.serve(method, async function* (bytes): AsyncGenerator<Uint8Array> {
    const { key, inputJson } = fromBinary(QueryRequestSchema, bytes);
    yield Buffer.from(JSON.stringify(await read(key, JSON.parse(inputJson))));
  });
  return async (from, key = "", input) => {
    const request = toBinary(QueryRequestSchema, create(QueryRequestSchema, { key, inputJson: JSON.stringify(input) }));
    return JSON.parse(
      Buffer.from(
        await single((peers as Peers).call(from, method, request, AbortSignal.timeout(timeoutMs))),
      ).toString(),
    );
  };
}

/** One serving process of each other live cell. */
export function otherCells(peers: Peers | undefined): Map<string, Member> {
  const [self, ...others] = peers?.live() ?? [];
  return new Map(
    others.filter(({ cell, url }) => cell !== self?.cell && url !== "").map((member) => [member.cell, member]),
  );
}
