import { z } from "zod";
import { departureSchema } from "../../../cells/session/departures.ts";
import { messageSchema } from "../../../cells/session/parts.ts";
import { Fault, notice } from "../../../cells/turn/notice.ts";
import { own, visible } from "../../sessions/access.ts";
import { route } from "./route.ts";

const rating = z.enum(["up", "down"]);

export const answerRoutes = [
  route(
    {
      method: "put",
      path: "/v1/sessions/{id}/messages/{message}/rating",
      id: "rateMessage",
      summary: "Rates an answer; null clears the rating",
      body: z.strictObject({ rating: rating.nullable() }),
      response: z.object({ id: z.string() }),
    },
    "keep",
    async ({ who, params: { id, message }, body, store }) => {
      own(await store.findSession(id), who);
      const [found] = await store.readMessages({ session: id, id: message });
      if (found?.role !== "assistant")
        throw new Fault(
          notice("not_found", "The session has no answer of that id.", {
            recovery: "Rate one of the assistant's messages.",
          }),
        );
      await store.rateMessage(id, found.seq, body.rating);
      return { id: message };
    },
  ),
  route(
    {
      method: "get",
      path: "/v1/sessions/{id}/messages/{message}/departures",
      id: "listDepartures",
      summary: "What left the organisation for an answer: its last eight sendings, with their aliases",
      response: z.object({ departures: z.array(departureSchema) }),
    },
    "keep",
    async ({ who, params: { id, message }, store, sessions }) => {
      const [found] = await visible(sessions.parts, who, id, await store.readMessages({ session: id, id: message }));
      return { departures: found?.departures ?? [] };
    },
  ),
  route(
    {
      method: "get",
      path: "/v1/ratings",
      id: "listRatings",
      summary: "The caller's latest 1,000 ratings",
      response: z.object({
        ratings: z.array(
          messageSchema
            .pick({ model: true, provider: true, receipt: true })
            .extend({ session: z.string(), message: z.string(), rating }),
        ),
      }),
    },
    "keep",
    async ({ who, store }) => ({ ratings: await store.listRatings(who.id, 1000) }),
  ),
];
