import { type LlamaModel, LlamaVocabularyType, type Token } from "node-llama-cpp";

/** A token that only a template may write. Some swallow the white space beside them. */
export type ControlToken = { token: number; stripsLeft: boolean; stripsRight: boolean };

/** GPT-2's spelling of bytes: printable Latin-1 stands for itself, and the rest follow from U+0100. */
const byteOfChar = new Map<string, number>();
for (let byte = 0, next = 256; byte < 256; byte++) {
  const printable = (byte > 32 && byte < 127) || (byte > 160 && byte !== 173);
  byteOfChar.set(String.fromCharCode(printable ? byte : next++), byte);
}

/** What each token of a model stands for. */
export class Vocabulary {
  readonly longestTokenChars: number;
  readonly controls = new Map<string, ControlToken>();
  /** Those of `controls` that llama.cpp would recognise even in plain text. */
  readonly eagerControls: string[] = [];
  /** The tokens that spell one ASCII character. */
  readonly characters = new Map<string, number>();
  readonly #model: LlamaModel;
  readonly #pieces: readonly string[];
  readonly #byteLevel: boolean;

  constructor(model: LlamaModel) {
    if (model.vocabularyType === LlamaVocabularyType.rwkv) throw new Error("RWKV's tokenizer is not supported");
    const { ggml, chat_template: template = "" } = model.fileInfo.metadata.tokenizer;
    this.#model = model;
    this.#pieces = ggml.tokens;
    this.#byteLevel = model.tokenize("a b").some((token) => this.#pieces[token]?.includes("Ġ"));
    this.longestTokenChars = this.#pieces.reduce((longest, piece) => Math.max(longest, piece.length), 1);
    for (const [token, piece] of this.#pieces.entries()) {
      const char = piece.length === 1 || /^<0x..>$/.test(piece) ? this.bytes(token).toString("latin1") : "";
      if (/^[\t\n -~]$/.test(char)) this.characters.set(char, token);
      const { control, unknown, userDefined, lstrip, rstrip } = model.getTokenAttributes(token as Token);
      // llama.cpp classes Harmony's markers, and many models' tool tags, with ordinary added words.
      const eager = userDefined && /^[<[].+[>\]]$/.test(piece) && (/^<[|｜]/.test(piece) || template.includes(piece));
      if (piece === "" || !(control || unknown || eager)) continue;
      this.controls.set(piece, { token, stripsLeft: lstrip, stripsRight: rstrip });
      if (eager) this.eagerControls.push(piece);
    }
  }

  get size(): number {
    return this.#pieces.length;
  }

  /**
   * A token's UTF-8, which may be part of a character. llama.cpp's `detokenize` will not do: it replaces such parts,
   * and for many models drops the space from " ." and " !=".
   */
  bytes(token: number): Buffer {
    const piece = this.#pieces[token] ?? "";
    const { normal, byte, unused } = this.#model.getTokenAttributes(token as Token);
    if (byte) return Buffer.of(Number.parseInt(piece.slice(3, 5), 16));
    if (!normal) return Buffer.from(unused ? "" : piece);
    if (!this.#byteLevel) return Buffer.from(piece.replaceAll("▁", " "));
    return Buffer.from([...piece].flatMap((char) => byteOfChar.get(char) ?? [...Buffer.from(char)]));
  }

  /** A token's bytes, a character for each; absent for a control token, which no other tokens can stand for. */
  spelling(token: number): string | undefined {
    if (this.controls.get(this.#pieces[token] ?? "")?.token === token) return undefined;
    return this.bytes(token).toString("latin1");
  }
}
