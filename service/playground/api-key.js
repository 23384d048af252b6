// The server's key, where it has one.

import { byId, setText } from "./dom.js";

const ITEM = `deixis key ${location.pathname}`;

const dialog = byId("key-dialog");

export const apiKey = () => sessionStorage.getItem(ITEM);

/** After the server has turned `refused` down. Requests that come together wait for the same answer. */
export async function askForKey(refused) {
  if (refused !== apiKey()) return;
  if (!dialog.open) {
    setText(byId("key-problem"), refused && "The server did not accept that key.");
    dialog.showModal();
    byId("key").select();
  }
  await new Promise((resolve) => dialog.addEventListener("close", resolve, { once: true }));
}

byId("key").oninput = () => setText(byId("key-problem"), "");
dialog.onsubmit = () => sessionStorage.setItem(ITEM, byId("key").value.trim());
