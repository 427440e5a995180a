import { Metadata, type ServiceError, type StatusObject, status } from "@grpc/grpc-js";
import { Fault, type Notice, noticeCodes, noticeKinds } from "../../cells/turn/notice.ts";

const codeTrailer = "cloister-code";

/** Clients limit trailers to about 8 kB, and a byte may take three. */
const maxMessageBytes = 2000;

/** By the HTTP status of a notice's code, so that a new code needs no entry. */
const statuses: Record<number, status> = {
  400: status.INVALID_ARGUMENT,
  401: status.UNAUTHENTICATED,
  403: status.PERMISSION_DENIED,
  404: status.NOT_FOUND,
  409: status.ABORTED,
  413: status.RESOURCE_EXHAUSTED,
  421: status.FAILED_PRECONDITION,
  429: status.RESOURCE_EXHAUSTED,
  503: status.UNAVAILABLE,
};

/** The recovery is the last line of the message. */
export function statusOf({ code, message, recovery }: Notice): StatusObject {
  const metadata = new Metadata();
  metadata.set(codeTrailer, code);
  const details = `${Buffer.from(message).subarray(0, maxMessageBytes)}\n${recovery}`;
  return { code: statuses[noticeKinds[code].status] ?? status.INTERNAL, details, metadata };
}

/** Absent where the failure is gRPC's own. */
export function faultOf({ details, metadata }: ServiceError): Fault | undefined {
  const code = noticeCodes.find((each) => each === metadata?.get(codeTrailer)[0]);
  const end = code ? details.lastIndexOf("\n") : 0;
  return code && new Fault({ code, message: details.slice(0, end), recovery: details.slice(end + 1) });
}
