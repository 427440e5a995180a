import { type Claim, credentialMs, textOfCredential } from "../../cells/device/credential.ts";
import { signAs } from "../../cells/fabric/signed.ts";
import type { Who } from "../../cells/turn/site.ts";
import type { Door } from "../cli/chat/over-http.ts";
import type { Composition } from "../compose.ts";
import { UsageError } from "../config/usage-error.ts";
import { loadIdentity } from "../fabric/identity.ts";

/** The way to the fabric, good for 15 minutes: ask for one at each turn. Without `who`, it is only for syncing. */
export async function deviceDoor({ config }: Composition, who?: Who): Promise<Door> {
  const url = config.device?.fabric;
  if (!config.device) throw new UsageError("This cell is not a device. Make one with `cloister device init`.");
  if (!url) throw new UsageError("This device knows no fabric. Put a cell's address in `device.fabric` in cell.yaml.");
  const { certificate, signed, sign } = await loadIdentity(config);
  if (who && who.user !== certificate.device?.user)
    throw new UsageError(`This device is certified for ${certificate.device?.user}, and not for ${who.user}.`);
  const claim: Claim = {
    serial: certificate.serial,
    workspace: who?.workspace ?? null,
    expiresAtMs: Date.now() + credentialMs,
  };
  return { url, key: textOfCredential(signed, signAs("credential", claim, sign)) };
}
