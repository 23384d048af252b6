// The HTTP API. Every URL is relative, so the page works under any path prefix.

import { apiKey, askForKey } from "./api-key.js";
import { problemOf, Refusal, SILENT, Trouble, UNREACHABLE } from "./problems.js";
import { persist } from "./retry.js";

const [PATIENCE_MS, IMAGE_PATIENCE_MS] = [5000, 60_000];
const PROXY_TROUBLES = [408, 429, 502, 503, 504];

/** `crypto.randomUUID` is missing without HTTPS. */
export const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/** Repeated until it is answered, so a POST needs its idempotency `key`. `body` is a form or a value for JSON. */
export function call(method, path, body, key) {
  const patience = body instanceof FormData ? IMAGE_PATIENCE_MS : PATIENCE_MS;
  return persist((failures) => callOnce(method, path, body, key, patience * (1 + Math.min(failures, 5))));
}

/** Gives the reply's JSON, or its file. */
export async function callOnce(method, path, body, key, patience = PATIENCE_MS) {
  const offered = apiKey();
  const headers = { ...(offered && { Authorization: `Bearer ${offered}` }), ...(key && { "Idempotency-Key": key }) };
  const request = { method, headers, body: body instanceof FormData ? body : JSON.stringify(body), cache: "no-store" };
  const { ok, status, content } = await fetchWhole(path, request, patience);
  if (ok) return content;
  if (content.error?.code === "unauthorized") {
    await askForKey(offered);
    return callOnce(method, path, body, key, patience);
  }
  if (content.error?.code) throw problemOf(content.error);
  if (PROXY_TROUBLES.includes(status)) throw new Trouble(UNREACHABLE);
  throw new Refusal(`a proxy before the server refused this${status === 413 ? " as too large" : ""} (HTTP ${status})`);
}

async function fetchWhole(path, request, patience) {
  const stop = new AbortController();
  const timer = setTimeout(() => stop.abort(), patience);
  try {
    const reply = await fetch(path, { ...request, signal: stop.signal });
    const isJson = reply.headers.get("Content-Type") === "application/json" && reply.status !== 204;
    return { ok: reply.ok, status: reply.status, content: await (isJson ? reply.json() : reply.blob()) };
  } catch {
    throw new Trouble(stop.signal.aborted ? SILENT : UNREACHABLE);
  } finally {
    clearTimeout(timer);
  }
}
