import { z } from "zod";
import { userSchema } from "../../cells/policy/words.ts";
import { commandsSchema, foldersSchema } from "./device-tools-schema.ts";

/** A personal cell: a laptop or a sensor gateway. */
export const deviceSchema = z.strictObject({
  user: userSchema.optional().describe("Whose device it is. The root certifies it for this user only."),
  fabric: z
    .url({ protocol: /^https?$/ })
    .optional()
    .describe("The address of any cell of the fabric, for `--relay` and for syncing the journal."),
  folders: foldersSchema,
  commands: commandsSchema,
});
