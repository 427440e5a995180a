export const profileNames = ["think-tags", "harmony", "deepseek", "gemma", "plain"] as const;

export type ProfileName = (typeof profileNames)[number];
