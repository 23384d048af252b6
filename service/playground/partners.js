// The calls behind a conversation, for each kind of model. `state` is the conversation's, and is only read.

import { call, newKey } from "./api.js";
import { tolerate } from "./problems.js";
import { persist } from "./retry.js";
import { exchange, interpret } from "./stream.js";

export const OPEN_MODEL = "open-en";

/** Over the scene as it was sent, since a reply leaves out its `viewer` and `relations`. */
const sceneOf = ({ objects, width, height, labels }, sent) => ({ ...sent, objects, width, height, labels });

const pathOf = ({ dialog }) => `v1/dialogs/${dialog}`;

async function upload(source, model, labels, key) {
  const form = new FormData();
  form.append("image", source.image ?? (await call("GET", source.url)));
  form.append("model", model);
  if (labels.length) form.append("labels", JSON.stringify(labels));
  return call("POST", "v1/dialogs", form, key);
}

/** The scene that the open model finds in a picture, without ids. */
export async function detect(source, labels) {
  const found = await upload(source, OPEN_MODEL, labels, newKey());
  dialogModel.end({ dialog: found.id });
  return { ...sceneOf(found), objects: found.objects.map(({ id, ...object }) => object) };
}

/** A conversation that starts over keeps its scene, with the user's corrections. */
const knownScene = ({ scene }, source) => (scene?.objects.length ? scene : source.scene);

const dialogModel = {
  async begin(state, source, model) {
    const { opening, labels } = state;
    const scene = knownScene(state, source) ?? (model.reads_images ? null : await detect(source, labels));
    const created = await (scene
      ? call("POST", "v1/dialogs", { model: model.name, scene, caption: source.caption }, opening)
      : upload(source, model.name, labels, opening));
    return { dialog: created.id, scene: sceneOf(created, scene) };
  },

  start: ({ dialog }) => ({ type: "start", dialog }),

  /** Only the stream takes doubts about words, and not every model has a stream. */
  async say(state, { key, words, question }) {
    const hasDoubts = words.some(({ confidence }) => confidence < 1);
    const streamed = hasDoubts && persist(() => interpret(this.start(state), words, key));
    const reply = streamed && (await streamed.catch(tolerate("unknown_model")));
    return reply || call("POST", `${pathOf(state)}/turns`, { question }, key);
  },

  show: async (state, scene) => sceneOf(await call("PUT", `${pathOf(state)}/scene`, scene), scene),

  /** The turn is unknown if only the reply to an earlier attempt was lost. */
  undo: (state, turn) => call("DELETE", `${pathOf(state)}/turns/${turn}`).catch(tolerate("unknown_turn")),

  async read(state) {
    const record = await call("GET", pathOf(state));
    return { turns: record.turns, scene: sceneOf(record, state.scene) };
  },

  end: (state) => call("DELETE", pathOf(state)).catch(() => {}), // at worst it expires
};

/** It only singles out objects, and the server stores nothing for it. */
const resolver = {
  async begin(state, source) {
    return { scene: await this.show(state, knownScene(state, source) ?? (await detect(source, state.labels))) };
  },

  start: ({ model, scene }) => ({ type: "start", model, scene }),

  say(state, { key, words }) {
    return persist(() => interpret(this.start(state), words, key));
  },

  async show({ model }, scene) {
    return { ...scene, objects: (await persist(() => exchange(this.start({ model, scene })))).objects };
  },
};

export const partnerFor = (model) => (model.kind === "dialog" ? dialogModel : resolver);
