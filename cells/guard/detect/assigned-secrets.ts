import type { Span } from "../kinds.ts";
import { groupsAt, matchesAt } from "./characters.ts";

const passwordWords =
  "pass(?:word|wort|wd|phrase|code)|pwd|(?<![a-z])(?:pw|mdp|senha)|_pass|kennwort|mot[ _]de[ _]passe|contrase[ñn]a|has[łl]o|wachtwoord|l[öo]senord";
const tokenWords =
  "secret|token|credentials?|authorization|(?:api|access|secret|private|account|auth|signing|encryption|master|subscription|licen[sc]e|app)[ _-]?key|secret_key_base|[?&]sig";

const keyBefore = new RegExp(String.raw`(?<=(?:(${passwordWords})|${tokenWords})["'\]*]{0,2}[ \t]{0,8})`, "iy");
const valueAfter =
  /(?::=|=>|[:=](?!=))\*{0,2}[ \t]{0,8}(?:(?:Bearer|Basic|Token) )?(?:[bru]?(["'`])(?:(?:Bearer|Basic|Token) )?((?:(?!\1)[^\r\n]){1,512})\1|([^\s"'`]{1,512}))/dy;
const spoken =
  /\p{L}{0,8} ?(?:(?:for|für|pour|de|para|do) [^\r\n:=]{1,30}? )?(?:(is|was|to|ist|lautet|est|es|jest|è):? )?(?:["'`„“«] ?([^\r\n"'`“”»]{4,128}?) ?["'`“”»]|([^\s"'`]{4,128}))/duy;
const spokenWord = /(?<=pass|kenn|wacht)wo|(?<=mot de )passe|(?<=contrase)ña|(?<=has)ło/iy;
const passwordElement = /(?<=<[\w:]{0,20}pass)word>([^\s<]{3,128})<\//diy;
const userInfo =
  /(?<=[a-z\d]):\/\/[^\s:/"'<>]{0,128}:(?!\d{1,5}[/?#])([^\s"'<>]{1,200}?)@(?![^\s/@"',]{0,64}@)[\w[]/diy;

const placeholder =
  /^(?:[<[{(%$].*[>\]})%]|\$[A-Za-z_{(][\w{(]*|[{$]\{.*|%[sd](?:\W%[sd])*|0x[\da-f]{1,2}|\/(?:home|users)\/.*|[*x.•…#_?-]+|your[\w -]*|.*[_ -]here|change[_-]?me|redacted|example|placeholder|todo|(?:my|the|new|old)?[_-]?(?:pass(?:word)?|pwd|secret|token))$/i;
const keyword =
  /^(?:str(?:ing)?|text|bytes|bool(?:ean)?|int|number|any|unknown|null|nil|none|undefined|true|false|yes|required|optional|await|new|empty|hidden|unchanged|invalid|incorrect|missing|expired|varchar|char|buffer|u?int\d+array)$/i;
const expression = /^[&*@!]?[A-Za-z_][\w.?:>-]*[([<]|^[a-z_]\w*(?:\??\.[A-Za-z_]+)+!?$|^[A-Z][a-z]+\.[A-Z_]+$|^[([{/<]/;
const message = /passwor[dt] | passwor[dt]|mot de passe|contraseña/i;
const identifier = /^[A-Za-z_]+$/;
const camelCase = /^(?:[a-z]\w{0,30}\.)?[A-Za-z][a-z]+\d{0,5}(?:[A-Z][a-z]+\d{0,3})+[A-Z]?$/;
const endOfSetting = /[ \t]*(?:[\r\n]|$)|[;&]\w/y;

/** The value in `password = "…"`, `api_key: …` and the like. `at` is the colon or the equals sign. */
export function assignedSecret(text: string, at: number): Span | undefined {
  const key = groupsAt(keyBefore, text, at);
  const match = key && groupsAt(valueAfter, text, at);
  const [start, quotedEnd] = match?.indices?.[2] ?? match?.indices?.[3] ?? [];
  if (!key || !match || start === undefined) return undefined;
  const quoted = match[2] !== undefined;
  const value = match[2] ?? unquoted(match[3] ?? "");
  const end = quoted ? (quotedEnd ?? start) : start + value.length;
  if (value.length < 3 || placeholder.test(value)) return undefined;
  if (keyword.test(value) || (quoted ? message : expression).test(value)) return undefined;
  if (key[1] === undefined) {
    if (!looksRandom(value)) return undefined;
  } else if (!quoted && identifier.test(value)) {
    // A bare word is a password in a form or a settings file, and a variable in code.
    const spacedEquals = text.charAt(at) === "=" && text.charAt(at + 1) === " ";
    if (spacedEquals || /[a-z_](?:Pass|_pass)|^pass/.test(value) || !matchesAt(endOfSetting, text, end))
      return undefined;
  }
  return { start, end, type: "CREDENTIAL" };
}

/** The value in "my password is …", or in an XML element. `at` lies within the word for password. */
export function spokenSecret(text: string, at: number): Span | undefined {
  if (!matchesAt(spokenWord, text, at)) return undefined;
  const element = groupsAt(passwordElement, text, at)?.indices?.[1];
  if (element && !placeholder.test(text.slice(...element)))
    return { start: element[0], end: element[1], type: "CREDENTIAL" };
  const match = groupsAt(spoken, text, at);
  const [start] = match?.indices?.[2] ?? match?.indices?.[3] ?? [];
  if (!match || start === undefined || !/\s/.test(text.slice(at, start))) return undefined;
  const value = match[2] ?? (match[3] ?? "").replace(/[.,;:)?]+$/, "");
  const unlikeAWord =
    /\d.*\p{L}|\p{L}.*\d|\p{L}[!@#$%&*+]/u.test(value) && !/^(?:sha|md|utf|base|argon|pbkdf)/i.test(value);
  const stated = match[1] !== undefined && (match[2] !== undefined || /^\d+$/.test(value));
  if (value.length < 4 || !(stated || (unlikeAWord && /^\S{6,}$/.test(value)))) return undefined;
  if (placeholder.test(value) || expression.test(value)) return undefined;
  return { start, end: start + value.length, type: "CREDENTIAL" };
}

/** The password of a connection string. `at` is the colon after the scheme. */
export function urlPassword(text: string, at: number): Span | undefined {
  const match = text.charCodeAt(at + 1) === 0x2f ? groupsAt(userInfo, text, at) : null;
  const [start, end] = match?.indices?.[1] ?? [];
  if (start === undefined || end === undefined || /^[<{$[*]|^pass(?:word)?$/i.test(text.slice(start, end)))
    return undefined;
  return { start, end, type: "CREDENTIAL" };
}

/** Ends a bare value where the next setting or the punctuation of the sentence begins. */
function unquoted(value: string): string {
  let end = value.search(/[;&,][A-Za-z_]{2,40}(?:=|$(?<=;\w+))|\)[:\]]/);
  if (end < 0) end = value.length;
  while (end > 0 && ".,;)}".includes(value.charAt(end - 1))) end--;
  return value.slice(0, end);
}

function looksRandom(value: string): boolean {
  if (value.length < 8 || /\s|^https?:/.test(value) || /^[A-Z\d]+(?:_[A-Z\d]+)+$/.test(value)) return false;
  if (camelCase.test(value)) return false;
  if (/\d/.test(value)) return /[a-z]/i.test(value);
  return value.length >= 16 && (value.match(/[a-z][A-Z]/g)?.length ?? 0) * 6 >= value.length;
}
