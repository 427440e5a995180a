import type { FastifyInstance } from "fastify";
import type { z } from "zod";
import { ProofError } from "../../cells/proof/proof-error.ts";
import { Fault, notice } from "../../cells/turn/notice.ts";
import { type GatewayContext, keyOf } from "../gateway/context.ts";
import { invalid, parseJson, validate } from "../gateway/json-body.ts";
import type { Operation } from "../gateway/operation.ts";
import { readBody } from "../gateway/read-body.ts";
import { openCredential } from "./admission.ts";
import { headOf, openDeviceJournal, takeIn } from "./heads.ts";
import { syncRequestSchema, syncResponseSchema } from "./sync-messages.ts";

const maxBodyBytes = 4 * 2 ** 20;

export const syncOperation: Operation = {
  method: "post",
  path: "/v1/devices/sync",
  id: "syncDevice",
  summary: "Takes a device's journal, and gives it newer policy and revocations. It needs the device's credential",
  body: syncRequestSchema,
  response: syncResponseSchema,
};

export function registerDeviceSync(app: FastifyInstance, { fabric, store }: GatewayContext): void {
  app.post(syncOperation.path, async ({ headers, raw }): Promise<z.input<typeof syncResponseSchema>> => {
    const { certificate } = (fabric && openCredential(fabric.authority, keyOf(headers) ?? "")) ?? {};
    if (!fabric || !certificate) {
      const recovery = "Check the device's clock, and that `device.fabric` is a cell under the same root.";
      throw new Fault(
        notice("unauthenticated", "This is not a fresh credential of one of the fabric's devices.", { recovery }),
      );
    }
    if (fabric.charter.behind) await fabric.caughtUp();
    if (fabric.refusal) throw fabric.refusal;
    const { authority, charter } = fabric;
    // A revoked device learns that it is, and nothing else.
    if (authority.objectionTo(certificate))
      return { head: null, decrees: [charter.held.revocations?.text ?? []].flat() };

    const { versions, journal } = validate(syncRequestSchema, parseJson(await readBody(raw, maxBodyBytes, () => {})));
    const decrees = Object.values(charter.held).flatMap(({ kind, version, text }) =>
      version > versions[kind] ? text : [],
    );
    if (!journal) return { decrees, head: await headOf(store, certificate.cell) };
    if (journal.cell !== certificate.cell) throw invalid("The journal is another device's.");
    try {
      return { decrees, head: await takeIn(store, openDeviceJournal(authority, journal), false) };
    } catch (error) {
      throw error instanceof ProofError ? invalid(error.message) : error;
    }
  });
}
