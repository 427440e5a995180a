import { randomBytes } from "node:crypto";
import type { FastifyReply } from "fastify";

export const safetyHeaders = {
  "x-content-type-options": "nosniff",
  "x-frame-options": "DENY",
  "referrer-policy": "same-origin",
  "cross-origin-opener-policy": "same-origin",
  "cross-origin-resource-policy": "same-origin",
  "permissions-policy": "camera=(), microphone=(), geolocation=()",
};

/** Each `__NONCE__` in the page becomes the one nonce that its styles may carry. */
export function sendPage(reply: FastifyReply, html: string): FastifyReply {
  const nonce = randomBytes(18).toString("base64url");
  const policy = [
    "default-src 'self'",
    "script-src 'self'",
    `style-src 'self' 'nonce-${nonce}'`,
    "img-src 'self' data:",
    "object-src 'none'",
    "frame-src 'none'",
    "base-uri 'none'",
    "form-action 'self'",
    "frame-ancestors 'none'",
  ];
  return reply
    .headers({ ...safetyHeaders, "content-security-policy": policy.join("; "), "cache-control": "no-store" })
    .type("text/html; charset=utf-8")
    .send(html.replaceAll("__NONCE__", nonce));
}

/** For what has to be said where the app cannot say it. */
export function plainPage(title: string, text: string): string {
  const escaped = (words: string): string => words.replace(/[&<>_]/g, (mark) => `&#${mark.charCodeAt(0)};`);
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<link rel="icon" href="data:,">
<title>${escaped(title)}</title>
<style nonce="__NONCE__">main { font: 1rem/1.5 system-ui; max-width: 34rem; margin: 20vh auto; padding: 1rem }</style>
<main><h1>${escaped(title)}</h1><p>${escaped(text)}</p><p><a href="/">Open the console</a></p></main>
</html>`;
}
