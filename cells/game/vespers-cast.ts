import type { Cast } from "./director.ts";
import { type Abbey, distance, type Monk, rooms, shuffled } from "./vespers.ts";

const hunting = "You search an abbey at night for a thief. Name one room to search.";

/** Only the novice is ever told where the thief is, and only from the next room. */
function brief({ at, noise, seed, bell }: Abbey, actor: string): string {
  const here = at[actor as Monk];
  const elsewhere = rooms.filter((room) => room !== here);
  // A hunch lasts a few bells, so that a monk gets somewhere.
  const [hunch] = shuffled(elsewhere, seed, actor, bell >> 2);
  const clue =
    actor === "novice" && distance(here, at.thief) <= 1
      ? `You hear breathing in the ${at.thief}.`
      : noise
        ? `You heard a noise in the ${noise}.`
        : `You have a feeling that someone is in the ${hunch}.`;
  return `${clue} Which room do you search?`;
}

export function vespersCast(model: string): Cast<Abbey> {
  return {
    classes: {
      steady: { model, temperature: 0.2, maxTokens: 24 },
      flighty: { model, temperature: 0.9, maxTokens: 24 },
    },
    roles: {
      abbot: { class: "steady", prompt: `You are the stern old abbot. ${hunting}` },
      cook: { class: "flighty", prompt: `You are the cook, and have been at the wine. ${hunting}` },
      novice: { class: "steady", prompt: `You are a barefoot novice with sharp ears. ${hunting}` },
    },
    output: "room",
    brief,
  };
}
