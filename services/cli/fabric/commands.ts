import type { Command } from "commander";
import { json, onCell } from "../options.ts";

const root = ["--root <dir>", "the root key's folder"] as const;
const move = ["--move", "let it change a workspace's home"] as const;

export function addFabric(fabric: Command): void {
  const enrolment = (): Promise<typeof import("./enrolment.ts")> => import("./enrolment.ts");
  const decrees = (): Promise<typeof import("./decrees.ts")> => import("./decrees.ts");
  fabric
    .command("init")
    .description("Make a fabric's root key")
    .requiredOption(...root)
    .option(...json)
    .action(async (options) => (await enrolment()).init(options));
  onCell(fabric, "enroll", "Certify a cell's or a device's id, region and clearance")
    .requiredOption(...root)
    .option("--request <file>", "certify a request from `fabric request` or `device init`, and print the certificate")
    .option("--model-key <files...>", "for a device: PEM P-256 public keys whose model bundles it may load")
    .option("--days <count>", "how long the certificate lasts", "365")
    .option("--yes", "do not ask whether a request is true")
    .option(...json)
    .action(async (options) => (await enrolment()).enroll(options));
  onCell(fabric, "request", "Print a request to be enrolled, to carry to the root").action(async (options) =>
    (await enrolment()).request(options),
  );
  onCell(fabric, "accept", "Install the certificate that answers this cell's request")
    .argument("<certificate>", "what `fabric enroll --request` printed")
    .option(...json)
    .action(async (file, options) => (await enrolment()).accept(file, options));
  onCell(fabric, "await", "Return once this cell is enrolled; until then, print its request and watch for the answer")
    .argument("<certificate>", "where what `fabric enroll --request` printed will appear")
    .action(async (file, options) => (await enrolment()).awaitCertificate(file, options));
  fabric
    .command("list")
    .description("List the certificates that the root has issued")
    .requiredOption(...root)
    .option(...json)
    .action(async (options) => (await enrolment()).list(options));
  onCell(fabric, "apply", "Sign a policy and publish it through a cell's NATS; without --root, publish a signed file")
    .argument("<policy>")
    .option(...root)
    .option(...move)
    .option(...json)
    .action(async (file, options) => (await decrees()).apply(file, options));
  fabric
    .command("sign")
    .description("Sign a policy and print it, to carry to a cell")
    .argument("<policy>")
    .requiredOption(...root)
    .option(...move)
    .action(async (file, options) => (await decrees()).sign(file, options));
  onCell(fabric, "revoke", "Revoke a cell's or a device's certificates, and the API keys that it made, for good")
    .argument("<cell>")
    .requiredOption(...root)
    .option("--offline", "print the signed list, to carry to a cell, and publish nothing")
    .option(...json)
    .action(async (cell, options) => (await decrees()).revoke(cell, options));
}
