/** What the clients of the `local` benchmark ask. A `turn` number gives the same request to every server. */
export type Work = { name: string; clients: number; turnsEach: number; request(turn: number): object };

const subjects = [
  ...["lighthouses", "beekeeping", "the printing press", "glaciers", "chess", "bread", "suspension bridges", "tides"],
  ...["vaccines", "jazz", "volcanoes", "railways", "coral reefs", "paper money", "telescopes", "olive oil", "maps"],
];
const forms = [
  "a long essay on",
  "a detailed history of",
  "a long story about",
  "a thorough introduction to",
  "a lecture on",
];
const readers = ["children", "engineers", "tourists", "historians", "a newspaper", "new employees", "a radio show"];
const cities = ["Lyon", "Porto", "Ghent", "Turin", "Krakow", "Bergen", "Graz", "Leeds", "Malmo", "Basel", "Cork"];

const pick = (from: string[], turn: number): string => from[turn % from.length] ?? "";

/** Stated in full, since the servers' defaults differ. */
export const sampling = { temperature: 0.8, top_k: 40, top_p: 0.95, min_p: 0.05 };

/** Lengths differ, so that clients which start apart never fall into step. */
function freeText(turn: number): object {
  const content = `Write ${pick(forms, turn)} ${pick(subjects, turn)}, for ${pick(readers, turn)}.`;
  return { ...sampling, messages: [{ role: "user", content }], max_tokens: 64 + ((turn * 37) % 64) };
}

function passage(turn: number): string {
  return (
    `In ${1950 + (turn % 70)} the council of ${pick(cities, turn)} opened a museum of ${pick(subjects, turn)} beside ` +
    `the old harbour. It was meant for ${pick(readers, turn)}, but within a year most of its visitors came from ` +
    `${pick(cities, turn + 3)}. The building cost ${100 + turn} thousand euros, a third more than had been planned, ` +
    "because the foundations had to be dug twice. Today it is open on every day but Monday, and entry is free."
  );
}

function copying(turn: number): object {
  const content = `${passage(turn)}\n\nRepeat the passage above word for word.`;
  return { temperature: 0, messages: [{ role: "user", content }], max_tokens: 96 };
}

function extraction(turn: number): object {
  const properties = {
    city: { type: "string" },
    subject: { type: "string" },
    year_opened: { type: "integer" },
    closed_on: { enum: ["Monday", "Friday", "Sunday"] },
    entry_is_free: { type: "boolean" },
  };
  const schema = { type: "object", properties, required: Object.keys(properties), additionalProperties: false };
  return {
    temperature: 0,
    messages: [{ role: "user", content: `${passage(turn)}\n\nDescribe the museum as JSON.` }],
    response_format: { type: "json_schema", json_schema: { name: "museum", schema, strict: true } },
    max_tokens: 96,
  };
}

export const warmUp: Work = { name: "warm-up", clients: 8, turnsEach: 1, request: freeText };

export const works: Work[] = [
  { name: "1 client", clients: 1, turnsEach: 4, request: freeText },
  { name: "4 clients", clients: 4, turnsEach: 3, request: freeText },
  { name: "8 clients", clients: 8, turnsEach: 2, request: freeText },
  { name: "copying a passage", clients: 1, turnsEach: 2, request: copying },
  { name: "JSON to a schema", clients: 1, turnsEach: 2, request: extraction },
];

export const conversation = cities.slice(0, 10).map((city) => `What should I see in ${city}, and why?`);
