/** From an opening bracket of any width up to the next one, so that each character is read once. */
const bracketed = /[<＜﹤[［﹇][^<＜﹤[［﹇]*/g;
const closing = /[>＞﹥\]］﹈]/;
const unseen = /[\p{Default_Ignorable_Code_Point}\p{Cf}\p{M}]|[^\P{Cc}\s]/gu;
/** Tag characters spell text that no reader sees. Only the flags of England, Scotland and Wales need them. */
const tagCharacters = /(\u{1f3f4}\u{e0067}\u{e0062}[\u{e0061}-\u{e007a}]{3}\u{e007f})|[\u{e0000}-\u{e007f}]+/gu;

/** Not a type's argument such as `<UntrustedKind>`. */
const ownFence =
  /^<[\\/|]*(?:untrusted(?![a-z])|untrusted(?:doc|tool|attach|notes|summary|kind=)|house_rules)|^<\\?\/untrusted/;
/** Tested without case or spaces. */
const knownToken = new RegExp(
  [
    String.raw`^<\\?/?\|+\w*[_▁][\w▁]*\|*>`,
    String.raw`^<\\?/?\|+(?:system|user|assistant|developer|tool|model|observation|start|end|message|channel|constrain|return|call|endof\w+|startof\w+|eot|eom|think|turn)\|*>`,
    String.raw`^<\\?/?(?:\w+:)?(?:think(?:ing)?|tool_(?:calls?|responses?|results?)|tool_(?:use|code|outputs?)|function_(?:calls?|results?|response)|arg_(?:key|value))>`,
    String.raw`^<\\?/?(?:(?:start|end|begin)_of_\w+|(?:start|end)_function_\w+|bos|eos|unk|sys|im_(?:start|end)|unused\d+|extra_id_\d+|special_\d+|image_soft_token)>`,
    String.raw`^<\\?/s>|^<(?:function|parameter)=|^<tool_call`,
    String.raw`^\[\\?/?(?:inst|system_prompt|available_tools|tool_(?:calls|results|content)|gmask)\]`,
  ].join("|"),
);
/** Tested as written: with spaces or in another case these are ordinary code, such as `f <| x |> g` or `[args]`. */
const exactToken =
  /^<\/?\|[^\s>]+>|^<[\w▁]+\|>|^<(?:s|pad|mask|\/?tools|\/?TOOLCALL)>|^<untrusted\s|^\[\/?(?:ARGS|CALL_ID|THINK|IMG|PREFIX|MIDDLE|SUFFIX)\]/;

/** Gives round brackets to whatever a model could take for a control token or a fence, and drops tag characters. */
export function disarm(text: string): string {
  return text.replace(tagCharacters, "$1").replace(bracketed, (piece) => {
    const end = piece.search(closing);
    const tag = end < 0 ? piece : piece.slice(0, end + 1);
    if (!isControl(tag)) return piece;
    if (end < 0) return `(${piece.slice(1)}`;
    return `(${tag.slice(1, -1).replace(/[|｜]/g, "")})${piece.slice(end + 1)}`;
  });
}

function isControl(tag: string): boolean {
  // Marks go first, since normalising a long run of them takes quadratic time.
  const written = /[^ -~\n]/.test(tag) ? tag.replace(unseen, "").normalize("NFKD").replace(unseen, "") : tag;
  const bare = written.replace(/\s+/g, "").toLowerCase().slice(0, 80);
  return ownFence.test(bare) || knownToken.test(bare) || exactToken.test(written.slice(0, 80));
}
