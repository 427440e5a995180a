import { HarmonyReader } from "./harmony-reader.ts";
import type { ProfileName } from "./names.ts";
import type { Profile, Reader } from "./reader.ts";
import { TagReader, type Tags } from "./tag-reader.ts";

const think = { open: "<think>", close: "</think>" };

function tagged(tags: Tags): Profile {
  return {
    ...(tags.thinking && { thinking: tags.thinking }),
    reader: (start): Reader => new TagReader(tags, start?.thinking ?? false),
  };
}

export const profiles: Record<ProfileName, Profile> = {
  "think-tags": tagged({ thinking: think, framing: [] }),
  harmony: {
    thinking: { open: "<|channel|>analysis<|message|>", close: "<|end|>" },
    reader: (start): Reader => new HarmonyReader(start?.thinking ?? false),
  },
  deepseek: tagged({
    thinking: think,
    framing: ["<｜begin▁of▁sentence｜>", "<｜end▁of▁sentence｜>", "<｜Assistant｜>", "<｜User｜>"],
  }),
  gemma: tagged({
    thinking: { open: "<|channel>thought", close: "<channel|>" },
    framing: ["<start_of_turn>model\n", "<end_of_turn>", "<|turn>model\n", "<turn|>", "<bos>", "<eos>"],
  }),
  plain: tagged({ framing: [] }),
};

/** A self-hosted runtime may reveal only a name. */
export type ModelHints = { name: string; architecture?: string | undefined; chatTemplate?: string | undefined };

const signs: { profile: ProfileName; template: RegExp; name: RegExp }[] = [
  { profile: "harmony", template: /<\|channel\|>/, name: /gpt[-_ ]?oss/i },
  { profile: "deepseek", template: /<｜Assistant｜>/, name: /deepseek/i },
  { profile: "gemma", template: /<start_of_turn>|<\|turn>/, name: /gemma/i },
];

/** The template decides where there is one, since a fine-tune keeps its parent's name but not always its protocol. */
export function detectProfile({ name, architecture, chatTemplate }: ModelHints): ProfileName {
  const found = signs.find((sign) =>
    chatTemplate ? sign.template.test(chatTemplate) : sign.name.test(`${architecture ?? ""} ${name}`),
  );
  return found?.profile ?? "think-tags";
}
