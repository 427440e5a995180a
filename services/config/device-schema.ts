import { z } from "zod";

/** A personal cell: a laptop or a sensor gateway. */
export const deviceSchema = z.strictObject({
  fabric: z
    .url({ protocol: /^https?$/ })
    .optional()
    .describe("The address of any cell of the fabric, for `--relay` and for syncing the journal."),
});

export type DeviceConfig = z.output<typeof deviceSchema>;
