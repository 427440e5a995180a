// Vespers: a thief, three monks, and one night in an abbey of nine rooms.
import { digestOf, type Moves, type Rules } from "./resolver.ts";

/** Row by row, from the north-west. */
export const rooms = ["library", "chapel", "belfry", "kitchen", "garden", "crypt", "cellar", "gate", "stable"];

export const monks = ["abbot", "cook", "novice"] as const;

export type Monk = (typeof monks)[number];

export const bellsUntilDawn = 16;

const hoard = [
  { name: "spoon", worth: 10 },
  { name: "candlestick", worth: 20 },
  { name: "psalter", worth: 20 },
  { name: "chalice", worth: 30 },
  { name: "reliquary", worth: 50 },
];

export const fullWorth = hoard.reduce((sum, { worth }) => sum + worth, 0);

/** `room` is null for one in the thief's sack. */
export type Relic = { name: string; worth: number; room: string | null };

export type Abbey = {
  seed: number;
  bell: number;
  at: Record<Monk | "thief", string>;
  relics: Relic[];
  pebbles: number;
  cloak: boolean;
  /** Where the monks last heard something, until one of them has looked. */
  noise: string | null;
  news: string[];
  ending: "escaped" | "caught" | "dawn" | null;
};

const placeOf = (room: string): [number, number] => [rooms.indexOf(room) % 3, Math.floor(rooms.indexOf(room) / 3)];

export function distance(one: string, other: string): number {
  const [[x, y], [u, v]] = [placeOf(one), placeOf(other)];
  return Math.abs(x - u) + Math.abs(y - v);
}

const beside = (room: string): string[] => rooms.filter((other) => distance(room, other) === 1);

/** The game's only chance. */
export function shuffled(items: string[], ...salt: (string | number)[]): string[] {
  return items.toSorted((one, other) => (digestOf([one, salt]) < digestOf([other, salt]) ? -1 : 1));
}

/** Where a monk who makes for `goal` will be after this bell. */
export function stepOf({ at, seed, bell }: Abbey, monk: Monk, goal = at[monk]): string {
  const nearer = beside(at[monk]).filter((room) => distance(room, goal) < distance(at[monk], goal));
  return shuffled(nearer, seed, bell, monk)[0] ?? at[monk];
}

export function lootOf({ relics }: Abbey): number {
  return relics.reduce((sum, { room, worth }) => sum + (room === null ? worth : 0), 0);
}

function begin(seed: number): Abbey {
  const inner = rooms.filter((room) => room !== "gate");
  const places = shuffled(inner, seed)
    .slice(0, hoard.length)
    .sort((one, other) => distance(one, "gate") - distance(other, "gate"));
  const [abbot = "", cook = "", novice = ""] = shuffled(rooms.slice(0, 3), seed, "beds");
  const relics = hoard.map((relic, at) => ({ ...relic, room: places[at] as string }));
  const at = { thief: "gate", abbot, cook, novice };
  return { seed, bell: 1, at, relics, pebbles: 3, cloak: true, noise: null, news: [], ending: null };
}

function legal({ at: { thief }, relics, pebbles, ending }: Abbey): Record<string, string[]> {
  if (ending) return {};
  return {
    thief: [
      ...beside(thief),
      "wait",
      ...(relics.some(({ room }) => room === thief) ? ["steal"] : []),
      ...(thief === "gate" ? ["leave"] : []),
      ...rooms.filter((room) => pebbles > 0 && room !== thief).map((room) => `throw ${room}`),
    ],
    abbot: rooms,
    cook: rooms,
    novice: rooms.filter((room) => room !== "cellar"),
  };
}

function resolve(before: Abbey, moves: Moves): Abbey {
  const [verb = "wait", target = ""] = moves.thief?.split(" ") ?? [];
  if (verb === "leave") return { ...before, news: [], ending: "escaped" };
  const at = { ...before.at, thief: rooms.includes(verb) ? verb : before.at.thief };
  for (const monk of monks) at[monk] = stepOf(before, monk, moves[monk]);
  const relics = before.relics.map((relic) => ({ ...relic }));
  const noise = monks.some((monk) => at[monk] === before.noise) ? null : before.noise;
  const world: Abbey = { ...before, bell: before.bell + 1, at, relics, noise, news: [] };
  const relic = relics.find(({ room }) => room === at.thief);
  const catcher = monks.find((monk) => at[monk] === at.thief);
  if (verb === "throw") {
    [world.noise, world.pebbles] = [target, world.pebbles - 1];
    world.news.push(`Your pebble clatters in the ${target}.`);
  }
  if (catcher) seize(world, catcher);
  else if (verb === "steal" && relic) {
    [world.noise, relic.room] = [at.thief, null];
    world.news.push(`The ${relic.name} clinks into your sack. Everyone heard that.`);
  }
  for (const monk of catcher ? [] : monks)
    if (at[monk] === before.at.thief && before.at[monk] === at.thief)
      world.news.push(`You hold your breath, and slip past the ${monk} in the doorway.`);
  if (world.bell > bellsUntilDawn) world.ending ??= "dawn";
  return world;
}

function seize(world: Abbey, monk: Monk): void {
  world.news.push(`The ${monk} seizes you${world.cloak ? ", and is left holding your cloak. Run!" : "."}`);
  if (!world.cloak) world.ending = "caught";
  [world.cloak, world.noise] = [false, world.at.thief];
}

export const vespers: Rules<Abbey> = { name: "vespers", begin, legal, resolve };
