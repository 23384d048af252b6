// What the browser keeps between visits: the user's own scenes, and every conversation.

import { redraw } from "./redraw.js";

const outcome = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

async function openDatabase() {
  const request = indexedDB.open(`deixis ${location.pathname}`, 1);
  request.onupgradeneeded = () => {
    for (const name of ["sources", "conversations"]) request.result.createObjectStore(name, { keyPath: "key" });
  };
  return outcome(request);
}

let database = null;
const unsaved = new Set();

export const hasUnsaved = () => unsaved.size > 0;

const open = async (name, mode) => (await (database ??= openDatabase())).transaction(name, mode).objectStore(name);

/** Where the browser refuses, the page works on, and says that a reload would lose something. */
function table(name) {
  const read = (query) => open(name).then(query).then(outcome).catch(() => undefined);

  async function write(key, change) {
    try {
      const { transaction } = change(await open(name, "readwrite"));
      transaction.commit(); // at once, since the page may be about to close
      await new Promise((resolve, reject) => Object.assign(transaction, { oncomplete: resolve, onabort: reject }));
      if (unsaved.delete(key)) redraw();
    } catch {
      unsaved.add(key);
      redraw();
    }
  }

  return {
    all: async () => (await read((store) => store.getAll())) ?? [],
    get: (key) => read((store) => store.get(key)),
    put: (value) => write(value.key, (store) => store.put(value)),
    remove: (key) => write(key, (store) => store.delete(key)),
  };
}

export const [keptSources, keptConversations] = [table("sources"), table("conversations")];
