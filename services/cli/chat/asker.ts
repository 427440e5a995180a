export type Line = { role: "system" | "user" | "assistant"; content: string };

export type Question = { model: string; lines: Line[]; label: string | undefined; maxTokens: number | undefined };

export type Reply = { model: string; route: string; degraded: boolean; receipt: string; finishReason: string };

export type Listener = (kind: "text" | "thinking", text: string) => void;

/** Runs one turn somewhere. A notice is thrown as a `Fault`. */
export type Asker = (question: Question, listen: Listener, signal: AbortSignal) => Promise<Reply>;
