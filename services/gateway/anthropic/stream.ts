import type { TurnEvent } from "../../../cells/turn/chat.ts";
import type { Turn } from "../../../cells/turn/turn.ts";
import { type BlockPrinter, BlockStream } from "../blocks.ts";
import { turnInfo } from "../turn-info.ts";
import { wireBlock, wireError, wireMessage, wireStop, wireUsage } from "./answer.ts";
import type { WireEvent } from "./answer-schema.ts";

const deltaKinds = {
  text: '"text_delta","text"',
  thinking: '"thinking_delta","thinking"',
  tool_call: '"input_json_delta","partial_json"',
};

function print(event: WireEvent): string {
  return `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`;
}

export function eventWriter(turn: Turn): (event: TurnEvent) => string {
  const blocks = new BlockStream(blockPrinter());
  return (event) => {
    switch (event.type) {
      case "start":
        return print({ type: "message_start", message: wireMessage(turn) });
      case "end":
        return (
          blocks.end() +
          print({ type: "message_delta", delta: wireStop(event), usage: wireUsage(event.usage) }) +
          print({ type: "message_stop", cloister: turnInfo(turn) })
        );
      case "notice":
        return print({ ...wireError(event.notice), cloister: turnInfo(turn) });
      default:
        return blocks.add(event);
    }
  };
}

function blockPrinter(): BlockPrinter {
  // All deltas of a block start alike, so that part is printed once.
  let opening = "";
  return {
    open(block, index): string {
      opening = `event: content_block_delta\ndata: {"type":"content_block_delta","index":${index},"delta":{"type":${deltaKinds[block.type]}:`;
      const empty = block.type === "tool_call" ? { ...block, arguments: "{}" } : { type: block.type, text: "" };
      return print({ type: "content_block_start", index, content_block: wireBlock(empty) });
    },
    more: (text) => `${opening}${JSON.stringify(text)}}}\n\n`,
    close(block, index): string {
      const stop = print({ type: "content_block_stop", index });
      if (block.type !== "thinking" || !block.signature) return stop;
      return (
        print({ type: "content_block_delta", index, delta: { type: "signature_delta", signature: block.signature } }) +
        stop
      );
    },
  };
}
