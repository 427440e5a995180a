import { z } from "zod";
import { looksSigned } from "../../../cells/fabric/decree.ts";
import { readTextFile } from "../../config/text-file.ts";
import { UsageError } from "../../config/usage-error.ts";
import { checkedDecree, type DeviceStanding } from "../../device/standing.ts";
import { maxDecreeMb } from "../../fabric/charter.ts";
import { fingerprintOf } from "../../fabric/ed25519.ts";
import { acceptGrant, grantSchema, isEnrolled, loadIdentity, requireSameRoot } from "../../fabric/identity.ts";
import { dayOf } from "../../quota/periods.ts";
import { withCell } from "../cell.ts";
import { describe } from "../fabric/enrolment.ts";
import { type CellOption, configOf } from "../home.ts";
import { print, say } from "../output.ts";

const deviceGrantSchema = grantSchema.extend({ decrees: z.array(z.string()).max(2).default([]) });

/** Every signature is checked before anything is installed. */
export async function accept(files: string[], options: CellOption): Promise<void> {
  const config = await configOf(options);
  if (!config.device) throw new UsageError("This cell is not a device. Use `cloister fabric accept`.");
  const read = await Promise.all(files.map(async (file) => ({ file, text: await readTextFile(file, maxDecreeMb) })));
  const [grant, another] = read.filter(({ text }) => !looksSigned(text)).map(grantOf);
  if (another) throw new UsageError("Give one grant at a time.");
  const before = isEnrolled(config) ? await loadIdentity(config) : undefined;
  const root = grant?.root ?? before?.root;
  if (!root)
    throw new UsageError("This device is not enrolled. First give what `cloister fabric enroll --request` printed.");
  await requireSameRoot(config, root);
  const texts = [...(grant?.decrees ?? []), ...read.map(({ text }) => text).filter(looksSigned)];
  const decrees = texts.map((text) => checkedDecree(text, root)).sort((one, other) => one.version - other.version);

  if (grant && !(before && Buffer.compare(before.signed.payload, grant.certificate.payload) === 0)) {
    const certificate = await acceptGrant(config, grant);
    print(
      `Enrolled ${describe(certificate)}, under the root ${fingerprintOf(root)}, until ${dayOf(certificate.expiresAtMs)}.`,
    );
  }
  await withCell(config, async ({ get }) => {
    const standing = (await get("standing")) as DeviceStanding;
    const older: string[] = [];
    for (const decree of decrees) {
      const [what, held] = [`version ${decree.version} of the ${decree.kind}`, standing.versions[decree.kind]];
      if (await standing.adopt(decree)) print(`Installed ${what}.`);
      else if (held === decree.version) print(`It has ${what} already.`);
      else older.push(`This is ${what}, and the device has version ${held}. A device never goes back.`);
    }
    const refusal = standing.refusal();
    if (refusal) say(`${refusal.notice.message} It answers nothing.`);
    if (older.length > 0) throw new Error(older.join("\n"));
  });
}

function grantOf({ file, text }: { file: string; text: string }): z.output<typeof deviceGrantSchema> {
  try {
    return deviceGrantSchema.parse(JSON.parse(text));
  } catch {
    throw new UsageError(`${file} is not a grant, a signed policy or a signed list of revocations, or is damaged.`);
  }
}
