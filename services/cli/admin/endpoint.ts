import { X509Certificate } from "node:crypto";
import { createSecureContext } from "node:tls";
import { credentials } from "@grpc/grpc-js";
import { checkPem, isLoopback } from "../../admin/listener.ts";
import { parseListen } from "../../config/listen.ts";
import { readTextFile } from "../../config/text-file.ts";
import { UsageError } from "../../config/usage-error.ts";
import type { Endpoint } from "./client.ts";

export type TlsFiles = { ca?: string | undefined; cert?: string | undefined; key?: string | undefined };

/**
 * Without a scheme it is TLS, but for loopback with no TLS option. With `ownCertificate`, that one file is trusted,
 * whatever name it has.
 */
export async function endpointOf(url: string, files: TlsFiles, ownCertificate?: string): Promise<Endpoint> {
  const [, scheme, address = ""] = /^(?:(https?):\/\/)?(.*?)\/?$/s.exec(url.trim()) ?? [];
  const { host } = parseListen(address) ?? {};
  if (!host) throw new UsageError("--url takes the admin listener's HOST:PORT, or that after http:// or https://.");
  if (!files.cert !== !files.key)
    throw new UsageError("--cert and --key go together. An API key goes in CLOISTER_KEY.");
  const authority = ownCertificate ?? files.ca;
  const wantsTls = Boolean(authority ?? files.cert);
  if (scheme === "http" && wantsTls)
    throw new UsageError("--ca, --cert and --key are for TLS, and this address has none.");
  const options = isLoopback(host) || ownCertificate ? { "grpc.enable_http_proxy": 0 } : {};
  if (scheme ? scheme === "http" : isLoopback(host) && !wantsTls)
    return { address, credentials: credentials.createInsecure(), options };

  const [ca, cert, key] = await Promise.all(
    [authority, files.cert, files.key].map((file) => file && readTextFile(file, 1)),
  );
  if (ca !== undefined) checkPem(`${authority} is not a PEM certificate`, () => new X509Certificate(ca));
  const context = checkPem("--cert and --key are not a PEM certificate and its key", () =>
    createSecureContext({ ca, cert, key, allowPartialTrustChain: ownCertificate !== undefined }),
  );
  if (!ownCertificate && !/^[\d.]+$|:/.test(host))
    return { address, credentials: credentials.createFromSecureContext(context), options };
  // grpc-js would send an IP address as the server's name, which TLS forbids, so it gets a stand-in and this checks.
  const checkServerIdentity = (_name: string, { raw }: { raw: Buffer }): Error | undefined =>
    ownCertificate || new X509Certificate(raw).checkIP(host)
      ? undefined
      : new Error(`its certificate is not for ${host}`);
  return {
    address,
    credentials: credentials.createFromSecureContext(context, { checkServerIdentity }),
    options: { ...options, "grpc.ssl_target_name_override": "localhost" },
  };
}
