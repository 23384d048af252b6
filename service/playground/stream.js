// The WebSocket. Each frame holds all the words, so a new connection needs only a `start` to catch up.

import { apiKey, UNREACHABLE } from "./api.js";

// A subprotocol cannot hold such characters as the "/" and "=" of a base64 key.
const asToken = (key) => key.replace(/[^\w!#$&'*+.^`|~-]/g, (sign) => `%${sign.charCodeAt(0).toString(16)}`);

export class Stream {
  #socket = null;
  #started = null;
  #inFlight = null;
  #waiting = null;

  /** `onReply` gets each reply and the request that it answers. */
  constructor(onReply) {
    this.onReply = onReply;
  }

  /** A request that has to wait is dropped for a newer one, since only the newest words matter. */
  send(request) {
    this.#waiting = request;
    this.#advance();
  }

  #advance() {
    if (this.#inFlight || !this.#waiting) return;
    if (!this.#socket) return this.#connect();
    if (this.#socket.readyState !== WebSocket.OPEN) return;
    [this.#inFlight, this.#waiting] = [this.#waiting, null];
    const { scene, words, end } = this.#inFlight;
    const events = [{ type: "hypothesis", words }];
    const start = { type: "start", model: scene.resolver, scene: { objects: scene.objects } };
    if (scene !== this.#started) events.unshift(start);
    if (end) events.push({ type: "end" });
    this.#socket.send(JSON.stringify(events));
  }

  #connect() {
    const url = new URL("v1/stream", location.href);
    url.protocol = url.protocol.replace("http", "ws");
    this.#socket = new WebSocket(url, apiKey() ? ["bearer", asToken(apiKey())] : []);
    this.#socket.onopen = () => this.#advance();
    this.#socket.onmessage = ({ data }) => this.#receive(JSON.parse(data));
    this.#socket.onclose = () => this.#closed();
  }

  #receive(reply) {
    if (!this.#inFlight) return;
    const request = this.#inFlight;
    this.#inFlight = null;
    if (reply.type !== "error") this.#started = request.scene;
    this.onReply(reply, request);
    this.#advance();
  }

  /** A connection that had worked, such as one closed as idle, is opened again. One that never did is reported. */
  #closed() {
    const [request, hadWorked] = [this.#waiting ?? this.#inFlight, this.#started];
    this.#socket = this.#started = this.#inFlight = this.#waiting = null;
    if (request && hadWorked) this.send(request);
    else if (request) this.onReply({ type: "error", message: UNREACHABLE }, request);
  }
}
