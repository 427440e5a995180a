// The model of the devices tutorial's mission, as a program. It prints its part of cell.yaml.
import { calling, playedBy, stepping } from "./assistant.ts";
import { startFakeVendor } from "./fake-vendor.ts";

const vendor = await startFakeVendor();
vendor.reply = stepping(
  calling("device_read", { path: "sensors/pump.log" }),
  calling("device_write", { path: "reports/triage.txt", text: "pump-2 is too hot" }),
);
console.log(JSON.stringify(playedBy(vendor)));
