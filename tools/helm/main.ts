import { writeFileSync } from "node:fs";
import { valuesSchema, valuesSchemaPath } from "./values-schema.ts";

writeFileSync(valuesSchemaPath, `${JSON.stringify(valuesSchema(), null, 2)}\n`);
