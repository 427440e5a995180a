// What the player reads and types.
import type { State } from "./resolver.ts";
import { type Abbey, bellsUntilDawn, fullWorth, lootOf, monks, rooms, stepOf } from "./vespers.ts";

export const instructions = `VESPERS. Rob the abbey, and leave by the gate before dawn.
Everyone moves at once. End a bell in a monk's room and he seizes you; your cloak saves you once.
The abbot and the cook carry lanterns: ! marks where they will be next. The novice walks in the dark,
and hears you from the next room. Stealing is loud, and so is a pebble.
Type n, s, e, w or a room's name, steal, throw ROOM, wait, leave (at the gate), help or quit.`;

const width = 21;

export function boardOf({ world, moves }: State<Abbey>): string {
  const { at, relics, bell, pebbles, cloak, noise } = world;
  const lit = (["abbot", "cook"] as const).map((monk) => stepOf(world, monk, moves[monk]));
  const lines: ((room: string) => string)[] = [
    (room): string => `${room}${lit.includes(room) ? " !" : ""}${room === noise ? " (noise)" : ""}`,
    (room): string => relics.flatMap((each) => (each.room === room ? `$${each.worth} ${each.name}` : [])).join(),
    (room): string => [...(at.thief === room ? ["YOU"] : []), ...monks.filter((monk) => at[monk] === room)].join(" "),
  ];
  const wall = `+${`${"-".repeat(width + 2)}+`.repeat(3)}`;
  const rows = [0, 3, 6].flatMap((first) => {
    const row = rooms.slice(first, first + 3);
    return [...lines.map((line) => `| ${row.map((room) => line(room).padEnd(width)).join(" | ")} |`), wall];
  });
  const purse = `Sack $${lootOf(world)}. Pebbles ${pebbles}. ${cloak ? "Cloaked" : "No cloak"}.`;
  return [`Bell ${bell} of ${bellsUntilDawn}. ${purse}`, wall, ...rows].join("\n");
}

export function endingOf(world: Abbey): string {
  const loot = lootOf(world);
  if (world.ending === null) return "The night is not over.";
  if (world.ending === "caught") return `Caught, with $${loot} in your sack. You will be peeling turnips until Easter.`;
  if (world.ending === "dawn") return `Dawn. The gate is barred, with you and $${loot} behind it.`;
  const ranks = ["A pilgrim, really", "A pilferer", "A burglar", "A master thief"];
  const rank = loot === fullWorth ? "A legend" : ranks[Math.ceil((loot / fullWorth) * (ranks.length - 1))];
  return `You escape with $${loot} of $${fullWorth}. ${rank}.`;
}

const compass = Object.entries({ north: -3, south: 3, east: 1, west: -1 });

/** The move that these words mean. Whether it is legal is the resolver's to say. */
export function moveOf(typed: string, { at }: Abbey): string {
  const words = typed.toLowerCase().match(/\S+/g) ?? [];
  const meant = (word: string): string => {
    const [, offset] = compass.find(([name]) => word === name || word === name[0]) ?? [];
    return (offset && rooms[rooms.indexOf(at.thief) + offset]) || word;
  };
  return words
    .filter((word) => !["go", "to", "the"].includes(word))
    .map(meant)
    .join(" ");
}
