// The HTTP API. Every URL is relative, so the page works under any path prefix.

import { byId } from "./dom.js";

const KEY_ITEM = `deixis key ${location.pathname}`;

export const UNREACHABLE = "The server cannot be reached. Is “deixis serve” still running?";

export const apiKey = () => sessionStorage.getItem(KEY_ITEM);

/** `body` is a form or a value for JSON. A failure throws an Error whose message is fit to show. */
export async function call(method, path, body) {
  const content = body instanceof FormData ? body : JSON.stringify(body);
  for (;;) {
    const headers = apiKey() ? { Authorization: `Bearer ${apiKey()}` } : {};
    const reply = await fetch(path, { method, headers, body: content }).catch(() => {
      throw new Error(UNREACHABLE);
    });
    const result = await reply.json().catch(() => null);
    if (reply.ok) return result;
    if (result?.error?.code === "unauthorized") await askForKey();
    else throw new Error(result?.error?.message ?? `A proxy answered with HTTP ${reply.status}.`);
  }
}

async function askForKey() {
  const dialog = byId("key-dialog");
  byId("key-problem").textContent = apiKey() ? "The server did not accept that key." : "";
  dialog.returnValue = "";
  dialog.showModal();
  byId("key").select();
  await new Promise((resolve) => dialog.addEventListener("close", resolve, { once: true }));
  if (!dialog.returnValue) throw new Error("This server needs its API key. Pick a scene to enter it.");
  sessionStorage.setItem(KEY_ITEM, byId("key").value.trim());
}
