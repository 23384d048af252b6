// The WebSocket. Each frame starts afresh and holds all the words, so a new connection has nothing to catch up on.

import { callOnce } from "./api.js";
import { apiKey } from "./api-key.js";
import { problemOf, Trouble } from "./problems.js";

const PATIENCE_MS = 5000;
const MESSAGE_TOO_BIG = 1009;
const TOO_LARGE = { type: "error", code: "too_large", message: "that is too large for the server" };

// A subprotocol cannot hold such characters as the "/" and "=" of a base64 key.
const asToken = (key) => key.replace(/[^\w!#$&'*+.^`|~-]/g, (sign) => `%${sign.charCodeAt(0).toString(16)}`);

class Connection {
  isLost = false;
  #waiting = []; // replies come in the order of their frames
  #socket;
  #opened;

  constructor() {
    const url = new URL("v1/stream", location.href);
    url.protocol = url.protocol.replace("http", "ws");
    this.#socket = new WebSocket(url, apiKey() ? ["bearer", asToken(apiKey())] : []);
    this.#opened = new Promise((resolve) => (this.#socket.onopen = resolve));
    this.#socket.onmessage = ({ data }) => this.#waiting.shift()?.(JSON.parse(data));
    this.#socket.onclose = ({ code }) => this.#lose(code === MESSAGE_TOO_BIG ? TOO_LARGE : null);
  }

  /** The reply, or null if the connection closes or goes silent first. */
  async ask(events) {
    const timer = setTimeout(() => this.#lose(null), PATIENCE_MS);
    this.#opened.then(() => this.#socket.send(JSON.stringify(events)));
    const reply = await new Promise((resolve) => this.#waiting.push(resolve));
    clearTimeout(timer);
    return reply;
  }

  #lose(reply) {
    this.isLost = true;
    this.#socket.close();
    for (const resolve of this.#waiting.splice(0)) resolve(reply);
  }
}

let connection = null;

/** One attempt at a frame. */
export async function exchange(...events) {
  if (!connection || connection.isLost) connection = new Connection();
  const reply = await connection.ask(events);
  if (!reply) {
    await callOnce("GET", "v1/models"); // a browser does not say why a socket failed, and this may
    throw new Trouble("The server answers, but its word-by-word connection is down.");
  }
  if (reply.type === "error") throw problemOf(reply);
  return reply;
}

/** What these words mean, in the shape of a turn. With an idempotency `key` they are final. */
export async function interpret(start, words, key) {
  const end = key ? [{ type: "end", idempotency_key: key }] : [];
  const reply = await exchange(start, { type: "hypothesis", words }, ...end);
  return { ...reply, objects: reply.answer_objects ?? [], isNewScene: "objects" in reply };
}
