export type Progress = {
  step: "download" | "check" | "convert" | "copy";
  file: string;
  doneBytes: number;
  totalBytes: number;
};

/** How long work reports on itself, and how it is told to stop. */
export type Watch = {
  onProgress?: ((progress: Progress) => void) | undefined;
  signal?: AbortSignal | undefined;
};
