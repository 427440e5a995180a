import { z } from "zod";
import { idSchema, userSchema } from "../../../cells/policy/words.ts";
import { noticeOf } from "../../../cells/turn/notice.ts";
import { invalid, validate } from "../../gateway/json-body.ts";
import { tagShape } from "../../gateway/take-turn.ts";
import { idOfKey, stateOf } from "../../keys/api-keys.ts";
import { findMember } from "../../keys/members.ts";
import { adminRoles } from "../../store/keys.ts";
import { type Answer, type Call, limitField, nameField, type Request, refusal, unlessEmpty } from "../method.ts";

const centurySeconds = 100 * 366 * 86_400;

const newKeySchema = z.object({
  user: unlessEmpty(userSchema),
  workspace: unlessEmpty(idSchema),
  role: unlessEmpty(z.enum(adminRoles)),
  agent: unlessEmpty(z.string().regex(tagShape, "must be up to 128 letters, digits and any of . _ : @ -")),
  lifetimeSeconds: z.coerce.number().min(0).max(centurySeconds),
});

const pageSchema = z.object({ limit: limitField, after: nameField });

export async function createKey(request: Request<"createKey">, call: Call): Promise<Answer<"createKey">> {
  const { role, user = role, workspace, agent, lifetimeSeconds } = validate(newKeySchema, request);
  if (!user || !(role ?? workspace)) throw invalid("A key needs a user and a workspace, or a role.");
  if (role && (workspace || agent)) throw invalid("A key with a role has no workspace and no agent.");
  const who = role ? { user, role } : findMember(call.policy(), { user, workspace });
  const key = await call.keys.create({ ...who, agent, lifetimeMs: lifetimeSeconds * 1000 || undefined }, call.by);
  const id = idOfKey(key);
  return { key, id, warning: await announce(id, call, "The key works here, but other cells do not know it yet.") };
}

export async function revokeKey({ key }: Request<"revokeKey">, call: Call): Promise<Answer<"revokeKey">> {
  const id = idOfKey(key.trim());
  if (!/^[0-9a-f]{12}$/.test(id) || !(await call.keys.revoke(id, call.by))) throw unknownKey();
  return { id, warning: await announce(id, call, "The key is revoked here, but other cells may still accept it.") };
}

export async function listKeys(request: Request<"listKeys">, { store }: Call): Promise<Answer<"listKeys">> {
  const { limit, after } = validate(pageSchema, request);
  const all = (await store.listKeys()).sort((a, b) => a.createdAtMs - b.createdAtMs || a.id.localeCompare(b.id));
  const first = all.findIndex(({ id }) => id === after) + 1;
  if (after && first === 0) throw unknownKey();
  const keys = all.slice(first, first + limit).map((key) => ({
    id: key.id,
    user: key.user,
    workspace: key.workspace,
    role: key.role ?? "",
    agent: key.agent ?? "",
    state: stateOf(key),
    createdAtMs: BigInt(key.createdAtMs),
    ...(key.expiresAtMs !== null && { expiresAtMs: BigInt(key.expiresAtMs) }),
    ...(key.revokedAtMs !== null && { revokedAtMs: BigInt(key.revokedAtMs) }),
  }));
  return { keys, more: first + limit < all.length };
}

/** Returns a warning if it failed, since the change stands either way. */
async function announce(id: string, { fabric }: Call, otherwise: string): Promise<string> {
  try {
    await fabric?.announceKey(id);
    return "";
  } catch (error) {
    return `${otherwise} ${noticeOf(error).message}`;
  }
}

function unknownKey(): Error {
  return refusal("not_found", "This cell has no such key.", "`cloister admin key list` shows their ids.");
}
