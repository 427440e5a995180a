const leapYear = "(?:\\d\\d(?:0[48]|[2468][048]|[13579][26])|(?:[02468][048]|[13579][26])00)";
const monthAndDay = "(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1\\d|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31)";
const date = `(?:\\d{4}-${monthAndDay}|${leapYear}-02-29)`;
const clock = "(?:[01]\\d|2[0-3]):[0-5]\\d";
const time = `${clock}:[0-5]\\d(?:\\.\\d{1,9})?(?:Z|[+-]${clock})`;
const span = "(?:T(?:\\d{1,6}H(?:\\d{1,6}M(?:\\d{1,6}S)?)?|\\d{1,6}M(?:\\d{1,6}S)?|\\d{1,6}S))";
const days = "(?:\\d{1,6}Y(?:\\d{1,6}M(?:\\d{1,6}D)?)?|\\d{1,6}M(?:\\d{1,6}D)?|\\d{1,6}D)";
const label = "[A-Za-z0-9]+(?:-[A-Za-z0-9]+)*";
const shortLabel = "[A-Za-z0-9](?:[A-Za-z0-9-]{0,28}[A-Za-z0-9])?";
const octet = "(?:25[0-5]|2[0-4]\\d|1\\d\\d|[1-9]?\\d)";
const group = "[0-9a-f]{1,4}";
const groups = (most: number): string => `(?:${group}(?::${group}){0,${most - 1}})?`;
const uriCharacters = "(?:[A-Za-z0-9._~!$&()*+,;=:@/?-]|%[0-9A-Fa-f]{2})*";
const uriTail = `(?:[/?]${uriCharacters})?(?:#${uriCharacters})?`;
const uri = `[a-z][a-z0-9]{0,15}://${label}(?:\\.${label})*(?::[1-9]\\d{0,3})?${uriTail}`;
const uuid = (version: string): string =>
  `[0-9a-f]{8}-[0-9a-f]{4}-${version}[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}`;

/** Each pattern takes the usual values of its format, and nothing that a validator would refuse. */
const formats = {
  date,
  time,
  "date-time": `${date}T${time}`,
  duration: `P(?:${days}${span}?|${span}|\\d{1,6}W)`,
  email: `[A-Za-z0-9_+-]+(?:\\.[A-Za-z0-9_+-]+)*@(?:${label}\\.)+[A-Za-z]{2,24}`,
  hostname: `${shortLabel}(?:\\.${shortLabel}){0,5}`,
  ipv4: `${octet}(?:\\.${octet}){3}`,
  ipv6: `${group}(?::${group}){7}|${groups(4)}::${groups(3)}|${groups(2)}::${groups(5)}`,
  uri,
  url: uri,
  "uri-reference": `${uri}|(?:/[A-Za-z0-9._~-]+)+${uriTail}`,
  uuid: uuid("[1-8]"),
  uuid4: uuid("4"),
};

export const formatPatterns = new Map(Object.entries(formats).map(([name, source]) => [name, `^(?:${source})$`]));

/** These say how a string is used, and admit any. */
export const freeFormats = new Set(["password", "binary", "path", "file-path", "directory-path"]);
