import { Presets, SingleBar } from "cli-progress";
import type { Progress } from "./progress.ts";

export type ProgressDisplay = { show(progress: Progress): void; stop(): void };

const verbs = { download: "Downloading", check: "Checking", convert: "Converting", copy: "Copying" };
/** Settings files are done before anyone could read about them. */
const minShownBytes = 4 << 20;

export function megabytes(bytes: number): string {
  return `${Math.ceil(bytes / 1e6)} MB`;
}

/** A bar for each step on a terminal; elsewhere, a line for each fifth of a step. */
export function createProgressDisplay(stream: NodeJS.WritableStream & { isTTY?: boolean }): ProgressDisplay {
  const display = stream.isTTY ? bars(stream) : lines(stream);
  return {
    show: (progress: Progress): void => (progress.totalBytes < minShownBytes ? undefined : display.show(progress)),
    stop: display.stop,
  };
}

function bars(stream: NodeJS.WritableStream): ProgressDisplay {
  const format = "{bar} {percentage}% of {size}, {eta_formatted} left  {title}";
  const bar = new SingleBar({ stream, format, barsize: 20, etaBuffer: 500, linewrap: true }, Presets.shades_classic);
  let current = "";
  return {
    show(progress: Progress): void {
      const title = titleOf(progress);
      if (title !== current) {
        bar.stop();
        bar.start(progress.totalBytes, progress.doneBytes, { title, size: megabytes(progress.totalBytes) });
        current = title;
      }
      bar.update(progress.doneBytes);
    },
    stop: (): void => bar.stop(),
  };
}

function lines(stream: NodeJS.WritableStream): ProgressDisplay {
  let last = "";
  return {
    show(progress: Progress): void {
      const percent = Math.floor((progress.doneBytes / progress.totalBytes) * 5) * 20;
      // Checking is quick and follows every download, so one line is enough.
      const line = `${titleOf(progress)}${progress.step === "check" ? "" : `: ${percent}% of ${megabytes(progress.totalBytes)}`}\n`;
      if (line !== last) stream.write(line);
      last = line;
    },
    stop: (): void => undefined,
  };
}

function titleOf({ step, file }: Progress): string {
  return `${verbs[step]} ${file}`;
}
