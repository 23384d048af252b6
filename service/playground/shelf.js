// The scenes to choose from, and their conversations. Choosing one leaves all the others as they are.
//
// A source is {key, name}, with a `url` if it has a picture, and a `scene` if its objects are given.

import { call, newKey } from "./api.js";
import { BOARD } from "./board.js";
import { Conversation } from "./conversation.js";
import { OPEN_MODEL } from "./partners.js";
import { redraw } from "./redraw.js";
import { keptConversations, keptSources } from "./storage.js";

const withUrl = (own) => ({ ...own, isOwn: true, url: own.image && !own.isUnseen ? URL.createObjectURL(own.image) : null });

const lastOpened = (conversations) => conversations.toSorted((one, other) => other.state.openedAt - one.state.openedAt)[0];

export class Shelf {
  current = null;

  static async load() {
    const [{ models }, { samples }, own, states] = await Promise.all([
      call("GET", "v1/models"),
      call("GET", "v1/samples"),
      keptSources.all(),
      keptConversations.all(),
    ]);
    const shipped = samples.map((sample) => ({ ...sample, key: sample.url, name: sample.name.replaceAll("-", " ") }));
    own.sort((one, other) => one.addedAt - other.addedAt);
    return new Shelf(models, [...shipped, BOARD, ...own.map(withUrl)], states);
  }

  constructor(models, sources, states) {
    [this.models, this.sources] = [models, sources];
    this.conversations = states.flatMap((state) => {
      const source = sources.find(({ key }) => key === state.source);
      return source ? [new Conversation(source, this.#model(state.model), state)] : [];
    });
    this.choose(lastOpened(this.conversations)?.source ?? sources[0]);
  }

  about(source) {
    return this.conversations.filter((conversation) => conversation.source === source);
  }

  choose(source, name = lastOpened(this.about(source))?.model.name ?? source.model ?? OPEN_MODEL) {
    this.current = this.about(source).find(({ model }) => model.name === name);
    if (!this.current) this.conversations.push((this.current = new Conversation(source, this.#model(name))));
    this.current.resume();
    redraw();
  }

  add(sources) {
    for (const source of sources) {
      const own = { ...source, key: newKey(), addedAt: Date.now() };
      keptSources.put(own);
      this.sources.push(withUrl(own));
    }
    if (sources.length) this.choose(this.sources.at(-sources.length));
  }

  remove(source) {
    for (const conversation of this.about(source)) conversation.discard();
    keptSources.remove(source.key);
    URL.revokeObjectURL(source.url);
    this.conversations = this.conversations.filter((conversation) => conversation.source !== source);
    this.sources = this.sources.filter((other) => other !== source);
    this.choose(lastOpened(this.conversations)?.source ?? this.sources[0]);
  }

  startOver() {
    const { source, model } = this.current;
    this.conversations[this.conversations.indexOf(this.current)] = this.current.startOver();
    this.choose(source, model.name);
  }

  /** A conversation can still be read when its model is no longer served. */
  #model(name) {
    return this.models.find((model) => model.name === name) ?? { name, kind: "dialog", attributes: {} };
  }
}
