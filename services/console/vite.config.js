import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";

/** The cell serves these as they are, and spends nothing on compressing. */
const precompress = {
  name: "precompress",
  writeBundle({ dir }, bundle) {
    for (const { fileName, code, source } of Object.values(bundle))
      if (/\.(js|css)$/.test(fileName)) writeFileSync(join(dir, `${fileName}.gz`), gzipSync(code ?? source));
  },
};

export default {
  logLevel: "warn",
  plugins: [precompress],
  build: {
    outDir: "../../dist/console",
    emptyOutDir: true,
    // "use client" means something only to server components.
    rolldownOptions: { checks: { moduleLevelDirective: false } },
    reportCompressedSize: false,
    chunkSizeWarningLimit: 900,
    license: { fileName: "NOTICES.txt" },
  },
};
