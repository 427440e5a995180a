import { toBinary } from "@bufbuild/protobuf";
import { FileDescriptorProtoSchema } from "@bufbuild/protobuf/wkt";
import type { Server, UntypedHandleCall } from "@grpc/grpc-js";
import type { PackageDefinition } from "@grpc/proto-loader";
import { ReflectionService } from "@grpc/reflection";
import { AdminService } from "../../proto/cloister/admin/v1/admin_pb.ts";
import { Health } from "../../proto/grpc/health/v1/health_pb.ts";
import type { Callers } from "./callers.ts";
import { fail, goneSignal, keyOf, type Stream } from "./streams.ts";

/** Describes the services to anyone who may call them. */
export function serveReflection(server: Server, callers: Callers): void {
  // Of a package's definition, the library reads only these.
  const fileDescriptorProtos = [AdminService, Health].map(({ file }) =>
    toBinary(FileDescriptorProtoSchema, file.proto),
  );
  const reflection = new ReflectionService({ files: { fileDescriptorProtos } } as unknown as PackageDefinition);

  const guarded =
    (describe: UntypedHandleCall): UntypedHandleCall =>
    async (stream: Stream): Promise<void> => {
      try {
        const { signal } = await callers.enter(keyOf(stream), "auditor", goneSignal(stream));
        signal.addEventListener("abort", () => fail(stream.removeAllListeners("data"), signal.reason));
        (describe as (stream: Stream) => void)(stream);
        // The library answers without regard to whether the caller reads.
        stream.on("data", () => stream.writableNeedDrain && stream.pause()).on("drain", () => stream.resume());
      } catch (error) {
        fail(stream, error);
      }
    };
  reflection.addToServer({
    addService: (service, handlers) =>
      server.addService(service, { ServerReflectionInfo: guarded(handlers.ServerReflectionInfo as UntypedHandleCall) }),
  });
}
