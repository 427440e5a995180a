import { Fault, notice } from "../turn/notice.ts";

export function unusable(message: string): Fault {
  return new Fault(notice("invalid_request", message, { recovery: "Correct the change and propose it again." }));
}
