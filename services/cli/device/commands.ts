import { type Command, Option } from "commander";
import { json, onCell } from "../options.ts";

export function addDevice(device: Command): void {
  const journals = (): Promise<typeof import("./journals.ts")> => import("./journals.ts");
  device
    .command("init")
    .description("Write a device that works at once, and print its request to be enrolled")
    .option("--dir <dir>", "the device's folder (default: ~/.cloister)")
    .requiredOption("--id <id>", "the device's name in the fabric")
    .requiredOption("--user <user>", "whose it is")
    .option("--region <region>", "where it is, such as eu/de")
    .option("--clearance <label>", "the highest label that it may hold", "internal")
    .option("--fabric <url>", "a cell to relay to and sync with")
    .addOption(
      new Option("--tier <tier>", "default: full with --fabric, which lets it relay").choices(["sovereign", "full"]),
    )
    .option("--model <names...>", "the bundles that it will answer with, cheapest first")
    .option("--read <dirs...>", "folders that its tools may read")
    .option("--write <dirs...>", "folders that they may also write to")
    .action(async (options) => (await import("./init.ts")).init(options));
  onCell(device, "request", "Print a request to be enrolled, or enrolled again").action(async (options) =>
    (await import("../fabric/enrolment.ts")).request(options),
  );
  onCell(device, "accept", "Install a certificate, a policy or revocations that the root signed")
    .argument("<files...>", "what `fabric enroll --request`, `fabric sign` or `fabric revoke --offline` printed")
    .action(async (files, options) => (await import("./accept.ts")).accept(files, options));
  onCell(device, "journal", "Print the journal that --audit keeps, sealed, for `cloister verify`")
    .option("--no-words", "only the chain, which is all that `device receive` needs")
    .action(async (options) => (await journals()).journal(options));
  onCell(device, "sync", "Send the journal's chain to the fabric, and take newer policy and revocations")
    .option(...json)
    .action(async (options) => (await journals()).sync(options));
  onCell(device, "receive", "On a cell: take in a journal that was carried from a device")
    .argument("<journal>")
    .action(async (file, options) => (await journals()).receive(file, options));
  onCell(device, "heads", "On a cell: list devices' heads and alarms, or print one head for `verify --head`")
    .argument("[device]")
    .option(...json)
    .action(async (id, options) => (await journals()).heads(id, options));
  onCell(device, "reset", "On a cell: clear a device's alarm, and take its next journal as its first")
    .argument("<device>")
    .action(async (id, options) => (await journals()).reset(id, options));
}
