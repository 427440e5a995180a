import { create, fromBinary, type MessageInitShape, toBinary } from "@bufbuild/protobuf";
import {
  type CellFrame,
  CellFrameSchema,
  ModelFrameSchema,
} from "../../../proto/cloister/inference/v1/inference_pb.ts";
import type { Engine } from "./engine.ts";
import { Outbox } from "./outbox.ts";
import type { LoadPlan } from "./plan.ts";

// A service manager signals the whole group, and the cell still needs this process while it drains.
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => {});

// `process.exit` would wait for the batch that is being evaluated.
const die = (): boolean => process.kill(process.pid, "SIGKILL");
process.on("disconnect", die);
if (!process.connected) die();

let plan: LoadPlan | undefined;
let engine: Engine | undefined;
let stepping = false;
const outbox = new Outbox();

// Imported at once, so that it overlaps the cell's check of the files.
const runtime = import("node-llama-cpp").catch(() => undefined);

process.on("message", (bytes: Uint8Array) => {
  const { kind } = fromBinary(CellFrameSchema, bytes);
  if (engine) {
    if (kind.case === "cancel") engine.cancel(kind.value.call);
    else engine.accept(kind);
    // Any failure of a step leaves the context in doubt. Unhandled, it ends the process, and the cell starts another.
    if (!stepping) void run(engine);
  } else {
    prepare(kind).catch((error: Error) => send({ case: "loadFailed", value: { reason: error.message } }));
  }
});

async function prepare(frame: CellFrame["kind"]): Promise<void> {
  if (!(await runtime)) throw new Error("The optional package node-llama-cpp, which runs models, is not installed.");
  if (frame.case === "plan") {
    plan = await (await import("./plan.ts")).planLoad(frame.value);
    send({
      case: "planned",
      value: {
        memoryBytes: BigInt(Math.ceil(plan.memoryBytes)),
        device: (plan.gpuLayers > 0 && plan.llama.gpu) || "cpu",
      },
    });
  } else if (frame.case === "load" && plan) {
    const loaded = await (await import("./load.ts")).load(plan, outbox);
    engine = loaded.engine;
    send({ case: "loaded", value: loaded.facts });
  }
}

async function run(running: Engine): Promise<void> {
  stepping = true;
  while (running.busy) {
    await running.step(() => send({ case: "step", value: outbox.take() }));
  }
  stepping = false;
}

function send(kind: NonNullable<MessageInitShape<typeof ModelFrameSchema>["kind"]>): void {
  process.send?.(toBinary(ModelFrameSchema, create(ModelFrameSchema, { kind })));
}
