import { createPrivateKey, type KeyObject } from "node:crypto";
import { UsageError } from "../config/usage-error.ts";
import { isP256 } from "./signature.ts";
import { readSmallFile } from "./small-file.ts";

const maxKeyBytes = 64 << 10;
const howTo = "`openssl ecparam -name prime256v1 -genkey -noout` makes one.";

export async function readSigningKey(path: string): Promise<KeyObject> {
  const pem = await readSmallFile(path, maxKeyBytes).catch((cause: Error) => {
    throw new UsageError(`The key cannot be read: ${cause.message}`, { cause });
  });
  let key: KeyObject;
  try {
    key = createPrivateKey(pem);
  } catch (cause) {
    throw new UsageError(`${path} is not an unencrypted private key in PEM form, saved as ASCII or UTF-8. ${howTo}`, {
      cause,
    });
  }
  if (!isP256(key)) throw new UsageError(`${path} is not a P-256 key. ${howTo}`);
  return key;
}
