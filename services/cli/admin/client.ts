import {
  create,
  type DescMessage,
  fromBinary,
  type MessageInitShape,
  type MessageShape,
  toBinary,
} from "@bufbuild/protobuf";
import {
  type ChannelCredentials,
  type ChannelOptions,
  Client,
  connectivityState,
  Metadata,
  type ServiceError,
  status,
} from "@grpc/grpc-js";
import { AdminService } from "../../../proto/cloister/admin/v1/admin_pb.ts";
import type { MethodName } from "../../admin/method.ts";
import { faultOf } from "../../admin/status.ts";
import { pathOf } from "../../admin/streams.ts";

type Described = typeof AdminService.method;
type Asked<Name extends MethodName> = MessageInitShape<Described[Name]["input"]>;
export type Answered<Name extends MethodName> = MessageShape<Described[Name]["output"]>;

export type Endpoint = { address: string; credentials: ChannelCredentials; options?: ChannelOptions };

const connectMs = 10_000;

/** Calls the admin API. The cell's refusals are thrown as `Fault`s. */
export class AdminClient {
  readonly #client: Client;
  readonly #address: string;
  readonly #metadata = new Metadata();
  readonly #signal: AbortSignal | undefined;

  constructor({ address, credentials, options }: Endpoint, key: string, signal?: AbortSignal) {
    this.#client = new Client(`dns:${address}`, credentials, {
      "grpc.max_receive_message_length": 64 * 2 ** 20,
      "grpc.keepalive_time_ms": 30_000,
      "grpc.service_config_disable_resolution": 1,
      ...options,
    });
    this.#address = address;
    this.#signal = signal;
    if (key) this.#metadata.set("authorization", `Bearer ${key}`);
  }

  async call<Name extends MethodName>(name: Name, request: Asked<Name>): Promise<Answered<Name>> {
    let only: Answered<Name> | undefined;
    for await (const answer of this.stream(name, request)) only = answer;
    if (!only) throw new Error("No answer came. A change may have been made.");
    return only;
  }

  /** Ends quietly when the client's signal aborts. */
  async *stream<Name extends MethodName>(name: Name, request: Asked<Name>): AsyncGenerator<Answered<Name>> {
    if (this.#signal?.aborted) return;
    const method = AdminService.method[name];
    const { input, output }: { input: DescMessage; output: DescMessage } = method;
    const bytes = Buffer.from(toBinary(input, create(input, request as never)));
    const decode = (answer: Buffer): unknown => fromBinary(output, answer);
    const call = this.#client.makeServerStreamRequest(pathOf(method), () => bytes, decode, request, this.#metadata);
    const cancel = (): void => call.cancel();
    // A deadline would also end a stream, and without one a silent address would hang.
    const connected = (): boolean => this.#client.getChannel().getConnectivityState(false) === connectivityState.READY;
    const timer = setTimeout(() => connected() || cancel(), connectMs);
    this.#signal?.addEventListener("abort", cancel);
    try {
      yield* call.on("error", () => {});
    } catch (error) {
      if (!this.#signal?.aborted) throw faultOf(error as ServiceError) ?? this.#failure(error as ServiceError);
    } finally {
      clearTimeout(timer);
      this.#signal?.removeEventListener("abort", cancel);
      cancel();
    }
  }

  close(): void {
    this.#client.close();
  }

  #failure({ code, details }: ServiceError): Error {
    if (code !== status.UNAVAILABLE && code !== status.CANCELLED)
      return new Error(`The call to ${this.#address} failed with ${status[code]}: ${details}`);
    const cause =
      code === status.CANCELLED
        ? "it does not answer"
        : details.replace(/^.*Last error: |\.? Resolution note:.*$/gs, "");
    return new Error(
      `Cannot reach the admin API at ${this.#address}: ${cause.trim()}.\nCheck that the cell runs, that this is its admin.listen and not its HTTP address, and its TLS (--ca, --cert, --key).`,
    );
  }
}
