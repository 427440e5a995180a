import type { ChatRequest, Delta } from "../turn/model.ts";
import type { Aliases } from "./aliases.ts";
import { type Intercept, InterceptStream } from "./intercept.ts";
import { type Place, Restorer, type StreamFilter } from "./restore.ts";

type Call = { opening: Extract<Delta, { type: "tool_call" }>; restorer: StreamFilter; arguments: string };

const unchanged: StreamFilter = { push: (text) => text, end: () => "" };

/** Stands between a model and its reader: restores aliases, and then applies the intercept. */
export class OutputGuard {
  readonly #aliases: Aliases | undefined;
  readonly #intercept: Intercept | undefined;
  readonly #request: Pick<ChatRequest, "tools" | "format">;
  readonly #calls = new Map<number, Call>();
  #prose: { type: "text" | "thinking"; restorer: StreamFilter; masker: StreamFilter } | undefined;

  /** `request` is the caller's, without aliases. */
  constructor(
    aliases: Aliases | undefined,
    intercept: Intercept | undefined,
    request: Pick<ChatRequest, "tools" | "format">,
  ) {
    this.#aliases = aliases?.size ? aliases : undefined;
    this.#intercept = intercept;
    this.#request = request;
  }

  /** Adds to `shown` what the reader may have so far. */
  push(event: Delta, shown: Delta[]): void {
    if (event.type === "tool_arguments") {
      const call = this.#calls.get(event.index) as Call;
      const text = call.restorer.push(event.text);
      // A number cannot be masked in place and leave JSON, so under the intercept a call waits until it is whole.
      if (this.#intercept) call.arguments += text;
      else if (text) shown.push({ ...event, text });
    } else if (event.type === "tool_call") {
      this.#endProse(shown);
      const opening = { ...event, name: this.#toolName(event.name) };
      this.#calls.set(event.index, { opening, restorer: this.#restorer("call"), arguments: "" });
      if (!this.#intercept) shown.push(opening);
    } else {
      const { type } = event;
      if (this.#prose?.type !== type) this.#endProse(shown);
      const json = type === "text" && this.#request.format.type !== "text";
      this.#prose ??= { type, restorer: this.#restorer(json ? "json" : "text"), masker: this.#masker(json) };
      const text = this.#prose.masker.push(this.#prose.restorer.push(event.text));
      if (text) shown.push({ type, text });
      if (type === "thinking" && event.signature) {
        this.#endProse(shown);
        shown.push({ type, text: "", signature: event.signature });
      }
    }
  }

  end(shown: Delta[]): void {
    this.#endProse(shown);
    for (const [index, call] of this.#calls) {
      const rest = call.arguments + call.restorer.end();
      if (this.#intercept) shown.push(call.opening);
      if (rest) shown.push({ type: "tool_arguments", index, text: this.#intercept?.maskJson(rest) ?? rest });
    }
  }

  /** For a short text that comes whole, and that the caller sent: a tool's name, a stop sequence. */
  restored(text: string): string {
    const restorer = this.#aliases ? new Restorer(this.#aliases, "text") : unchanged;
    return restorer.push(text) + restorer.end();
  }

  /** A name that the model made up is its output like any other, and gets no value back. */
  #toolName(written: string): string {
    const name = this.restored(written);
    return this.#request.tools.some((tool) => tool.name === name)
      ? name
      : (this.#intercept?.maskJson(written) ?? written);
  }

  #endProse(shown: Delta[]): void {
    if (!this.#prose) return;
    const { type, restorer, masker } = this.#prose;
    const text = masker.push(restorer.end()) + masker.end();
    if (text) shown.push({ type, text });
    this.#prose = undefined;
  }

  #restorer(place: Place): StreamFilter {
    return this.#aliases ? new Restorer(this.#aliases, place, this.#intercept) : unchanged;
  }

  #masker(json: boolean): StreamFilter {
    const intercept = this.#intercept;
    if (!intercept) return unchanged;
    if (!json) return new InterceptStream(intercept);
    let whole = "";
    return {
      push(text): string {
        whole += text;
        return "";
      },
      end: (): string => intercept.maskJson(whole),
    };
  }
}
