import type { Span } from "../kinds.ts";
import { endOfMatch, matchesAt } from "./characters.ts";

const formats = [
  /clo_[\da-f]{12}_[\da-f]{16,64}/,
  /sk-(?=[\w-]{0,60}[A-Z\d])[\w-]{20,400}/,
  /(?:sk|rk)_(?:live|test|prod)_\w{10,250}/,
  /(?:gh[pousr]|whsec|hf|npm|gsk|r8|shp(?:at|ss|ca|pa)|do[opr]_v1|lin_api|ntn|sbp|pul|sk)_[A-Za-z\d]{20,255}/,
  /(?:github_pat|dckr_pat|glsa|glc|sntry[su]|pcsk|lsv2_(?:pt|sk))_[\w-]{20,400}/,
  /(?:gl(?:pat|dt|rt|ptt|cbt)|GOCSPX|sq0(?:atp|csp)|PMAK|nvapi)-[\w-]{20,255}/,
  /(?:xai|pplx|tvly|key)-[A-Za-z\d]{32,255}/,
  /pypi-AgE[\w-]{30,1000}/,
  /(?:xox[abeoprs]|xapp)-\d[\w-]{9,255}/,
  /(?:AKIA|ASIA|ABIA|ACCA)[A-Z\d]{16}\b/,
  /AIza[\w-]{30,40}/,
  /(?:ya29|hv[sbr])\.[\w.-]{24,2000}/,
  /SG\.[\w-]{16,32}\.[\w-]{16,64}/,
  /(?:SK|dapi)[\da-f]{32}\b/,
  /ATATT3[\w=-]{30,400}/,
  /AGE-SECRET-KEY-1[A-Z\d]{58}/,
  /eyJ[\w-]{8,2000}={0,2}\.[\w-]{2,16000}={0,2}\.[\w-]{0,4000}(?:\.[\w-]{8,16000}){0,2}/,
  /(?<=[Bb]earer )(?=[\w.~+/-]{0,64}\d)[\w.~+/-]{15,4000}[\w~+/-]={0,2}/,
  /(?<=hooks\.slack\.com\/services\/)T\w{6,14}\/B\w{6,14}\/\w{20,32}/,
];

// A JWT may not begin inside another token, or each hyphen of a long one would start a long look ahead.
const key = new RegExp(`(?<![A-Za-z\\d])(?!(?<=-|_)eyJ)(?:${formats.map((format) => format.source).join("|")})`, "y");
const placeholder = /x{8}|X{8}|your[-_]|[-_]here$/i;

const pemHeader = /-----BEGIN [A-Z\d ]{0,24}PRIVATE KEY(?: BLOCK)?-----/y;
const pemFooter = /-----END [A-Z\d ]{0,24}PRIVATE KEY(?: BLOCK)?-----/y;
const pemLines = /(?:\s{1,16}[A-Za-z\d+/=]{16,8000}){1,400}(?:\r?\n[A-Za-z\d+/=]{1,15}(?![^\r\n]))?/y;
const pemBody = /[\s\S]{0,200}?[A-Za-z\d+/]{16}/y;
const maxPemLength = 32_768;

/** A key or token in a format that its issuer made recognisable. */
export function keyAt(text: string, start: number): Span | undefined {
  const end = endOfMatch(key, text, start);
  if (end < 0 || (end - start < 200 && placeholder.test(text.slice(start, end)))) return undefined;
  return { start, end, type: "CREDENTIAL" };
}

/** A header with no key after it, as in code that parses keys, is left alone. */
export function privateKeyAt(text: string, start: number): Span | undefined {
  const body = endOfMatch(pemHeader, text, start);
  if (body < 0) return undefined;
  const dashes = text.indexOf("-----", body);
  const closed = dashes >= 0 && dashes - body < maxPemLength && matchesAt(pemBody, text.slice(body, dashes), 0);
  let end = closed ? endOfMatch(pemFooter, text, dashes) : -1;
  if (end < 0) end = endOfMatch(pemLines, text, body);
  return end < 0 ? undefined : { start, end, type: "CREDENTIAL" };
}
