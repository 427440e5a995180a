/** The texts of the `local` benchmark. A `turn` number gives the same one to every server. */
import { hash } from "node:crypto";

/** Evenly spread over [0, 1), and fixed by its arguments. */
export function chance(turn: number, what: string): number {
  return hash("sha256", `${turn} ${what}`, "buffer").readUInt32BE() / 2 ** 32;
}

const words = {
  subject: "lighthouses,beekeeping,the printing press,glaciers,chess,bread,bridges,tides,vaccines,jazz,volcanoes,maps",
  form: "a long essay on,a detailed history of,a long story about,a thorough introduction to,a lecture on",
  reader: "children,engineers,tourists,historians,a newspaper,new employees,a radio show",
  city: "Lyon,Porto,Ghent,Turin,Krakow,Bergen,Graz,Leeds,Malmo,Basel,Cork",
  person: "Marta Lindqvist,Omar Haddad,Grace Okafor,Peter Novak,Yuki Tanaka,Elena Rossi,Tom Walker,Ines Duarte",
  firm: "Northwind Freight,Alder Systems,Brightwell Foods,Kestrel Medical,Harbour Steel,Linden Textiles",
  goods: "office chairs,steel pipes,laptops,water pumps,safety helmets,solar panels",
  day: "Monday,Tuesday,Wednesday,Thursday,Friday",
};

export function pick(kind: keyof typeof words, turn: number): string {
  const from = words[kind].split(",");
  return from[Math.floor(chance(turn, kind) * from.length)] ?? "";
}

const number = (turn: number, what: string, below: number): number => 2 + Math.floor(chance(turn, what) * below);

export function objectOf(properties: Record<string, object>): object {
  return { type: "object", properties, required: Object.keys(properties), additionalProperties: false };
}

const [string, integer, boolean] = [{ type: "string" }, { type: "integer" }, { type: "boolean" }];

export type Passage = { text: string; question: string; schema: object };

function order(turn: number): Passage {
  return {
    text:
      `${pick("person", turn)} of ${pick("firm", turn)} ordered ${number(turn, "count", 400)} ${pick("goods", turn)} ` +
      `for the warehouse in ${pick("city", turn)}. They are to arrive on ${pick("day", turn)} before noon, at the rear ` +
      "gate, since the main entrance is closed for repairs. If any part of the delivery is damaged, the driver must " +
      "take it back and the supplier must replace it within ten working days. The invoice has not yet been paid, and " +
      "will be sent to the accounts department once the goods have been counted and signed for.",
    question: "What must happen if part of the delivery is damaged, and when is the invoice sent?",
    schema: objectOf({
      customer_name: string,
      company: string,
      product: string,
      quantity: integer,
      delivery_day: { enum: words.day.split(",") },
      invoice_paid: boolean,
    }),
  };
}

function incident(turn: number): Passage {
  return {
    text:
      `On ${pick("day", turn)} the payment service of ${pick("firm", turn)} in ${pick("city", turn)} was down for ` +
      `${number(turn, "minutes", 90)} minutes. The cause was a certificate that had expired on one of the two load ` +
      `balancers, which nobody noticed because its alert went to an old mailbox. ${pick("person", turn)} renewed it ` +
      "and restarted the service. No customer data was lost. From now on all certificates will be renewed " +
      "automatically, and every alert will go to the engineer who is on call that week.",
    question: "Why was the service down, and what will change from now on?",
    schema: objectOf({
      service: string,
      severity: { enum: ["low", "medium", "high"] },
      outage: objectOf({ city: string, duration_minutes: integer }),
      fixed_by: string,
      data_lost: boolean,
    }),
  };
}

function contract(turn: number): Passage {
  return {
    text:
      `${pick("firm", turn)} employs ${pick("person", turn)} as a senior analyst at its office in ` +
      `${pick("city", turn)}, with ${number(turn, "days", 12) + 20} days of paid leave a year. The employee speaks ` +
      "English and German, and may work from home on two days a week with the consent of a manager. Either party may " +
      "end this agreement by giving three months of notice in writing. When it ends, the employee must return all " +
      "equipment and documents, and may not work for a direct competitor for half a year.",
    question: "How can the agreement be ended, and what must the employee do then?",
    schema: objectOf({
      employer: string,
      employee: string,
      job_title: string,
      days_of_leave: integer,
      languages: { type: "array", items: string, maxItems: 4 },
    }),
  };
}

export function passage(turn: number): Passage {
  return ([order, incident, contract][turn % 3] ?? order)(turn);
}

export const tools = [
  {
    name: "book_meeting",
    description: "Book a meeting with a person.",
    parameters: objectOf({ person: string, day: { enum: words.day.split(",") }, duration_minutes: integer }),
  },
  {
    name: "place_order",
    description: "Order goods from a supplier.",
    parameters: objectOf({ supplier: string, product: string, quantity: integer }),
  },
  {
    name: "find_trains",
    description: "Find trains between two cities.",
    parameters: objectOf({ from_city: string, to_city: string, passengers: integer }),
  },
];

export function errand(turn: number): string {
  const errands = [
    `Book a meeting of ${number(turn, "length", 9) * 10} minutes with ${pick("person", turn)} on ${pick("day", turn)}.`,
    `Order ${number(turn, "count", 400)} ${pick("goods", turn)} from ${pick("firm", turn)}.`,
    `Find trains from ${pick("city", turn)} to Vienna for ${number(turn, "party", 7)} passengers.`,
  ];
  return errands[turn % errands.length] ?? "";
}
