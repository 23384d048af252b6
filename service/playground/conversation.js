// A conversation about one scene with one model.
//
// What the user does is first saved as a row. One loop then takes the rows to the server in order, and rereads its
// record around them. So a reload, a lost reply and a restart are all the same case: the loop goes on.

import { newKey } from "./api.js";
import { detect, partnerFor } from "./partners.js";
import { reasonOf } from "./problems.js";
import { redraw } from "./redraw.js";
import { insert, reconciled, turnOf } from "./rows.js";
import { corrected } from "./scene.js";
import { keptConversations } from "./storage.js";

const GONE = ["unknown_dialog", "dialog_expired"];
const FORGOTTEN = "The server no longer has the conversation above, so a new one starts here.";
const CHANGED_ELSEWHERE = "The scene was changed from elsewhere.";

export class Conversation {
  /** Why it cannot go on. */
  problem = null;
  #partner;
  #isInDoubt = true;
  #isWorking = false;
  #isDiscarded = false;

  /** `state` is all that is saved. */
  constructor(source, model, state) {
    [this.source, this.model, this.#partner] = [source, model, partnerFor(model)];
    this.state = {
      key: `${source.key} ${model.name}`,
      source: source.key,
      model: model.name,
      opening: newKey(), // the idempotency key that creates its dialog
      hasBegun: false,
      dialog: null,
      scene: null,
      labels: [],
      rows: [],
      draft: "",
      openedAt: 0,
      savedAt: 0,
      ...state,
    };
  }

  /** The `start` event for the next words. Null while the server still has to learn what comes before them. */
  get start() {
    const { hasBegun, rows } = this.state;
    return hasBegun && !rows.some((row) => row.isWaiting || row.isUndone) ? this.#partner.start(this.state) : null;
  }

  get undoable() {
    const row = this.state.rows.findLast(({ isUndone }) => !isUndone);
    return row?.isNotice ? undefined : row;
  }

  /** When the user turns to it. Another tab may have gone on with it. */
  async resume() {
    this.state.openedAt = Date.now();
    const kept = await keptConversations.get(this.state.key);
    if (kept?.savedAt > this.state.savedAt && !this.#isWorking) this.state = { ...kept, openedAt: Date.now() };
    this.doubt();
  }

  doubt() {
    this.#isInDoubt = true;
    this.#work();
  }

  setDraft(text) {
    this.state.draft = text;
    this.#save();
  }

  say(words) {
    this.#add({ question: words.map(({ word }) => word).join(" "), words });
  }

  /** Null `values` remove the object. */
  correct(id, values, note) {
    this.#add({ note, correction: { id, values } });
  }

  lookFor(labels) {
    const note = `The picture is read anew, for ${labels.join(", ") || "everyday things"}.`;
    if (this.state.scene) return this.#add({ note, labels });
    Object.assign(this.state, { labels, opening: newKey() });
    this.#work();
  }

  undo() {
    const { state, undoable: row } = this;
    row.isUndone = Boolean(row.isWaiting ? row.isSent : row.before || turnOf(row, state.dialog));
    if (!row.isUndone) state.rows = state.rows.filter((other) => other !== row); // the server does not have it
    this.#work();
  }

  /** Returns the conversation that takes its place. */
  startOver() {
    const { scene, labels, draft } = this.state;
    this.discard();
    return new Conversation(this.source, this.model, { scene, labels, draft });
  }

  discard() {
    this.#isDiscarded = true;
    keptConversations.remove(this.state.key);
    this.#work();
  }

  #add(row) {
    this.state.rows.push({ key: newKey(), ...row, isWaiting: true });
    this.#work();
  }

  #save() {
    this.state.savedAt = Date.now();
    if (!this.#isDiscarded) keptConversations.put(this.state);
    redraw();
  }

  async #work() {
    this.problem = null;
    this.#save();
    if (this.#isWorking) return;
    this.#isWorking = true;
    for (let step; !this.#isDiscarded && !this.problem && (step = this.#nextStep()); this.#save()) {
      await step.catch((error) => (this.#isGone(error) ? this.#forget() : (this.problem = reasonOf(error))));
    }
    this.#isWorking = false;
    if (this.#isDiscarded && this.state.dialog) this.#partner.end(this.state);
  }

  /** A row that is undone on its way may have been stored already, so it is seen through, and then undone. */
  #nextStep() {
    const { hasBegun, dialog, rows } = this.state;
    if (!hasBegun) return this.#begin();
    const row =
      rows.find(({ isWaiting, isUndone }) => isWaiting && isUndone) ??
      rows.findLast(({ isUndone }) => isUndone) ??
      rows.find(({ isWaiting }) => isWaiting);
    if (!row) return dialog && this.#isInDoubt ? this.#reread() : null;
    if (!row.isWaiting) return this.#takeBack(row);
    return row.isSent ? this.#send(row) : this.#prepare(row);
  }

  async #begin() {
    const { opening } = this.state;
    const isWanted = () => opening === this.state.opening; // the user may name other labels meanwhile
    try {
      const begun = await this.#partner.begin(this.state, this.source, this.model);
      if (isWanted()) Object.assign(this.state, begun, { hasBegun: true });
    } catch (error) {
      if (!isWanted()) return;
      this.state.opening = newKey();
      const lead = error.code === "bad_scene" ? `The model ${this.model.name} cannot read this scene. ` : "";
      this.problem = lead + reasonOf(error);
    }
  }

  /** What was done elsewhere goes above this row. */
  async #prepare(row) {
    if (this.state.dialog) await this.#reread();
    row.isSent = true;
  }

  async #send(row) {
    const { state } = this;
    this.#isInDoubt = true;
    try {
      if (row.words) Object.assign(row, { reply: await this.#partner.say(state, row), dialog: state.dialog });
      else {
        const scene = row.labels ? await detect(this.source, row.labels) : corrected(state.scene, row.correction);
        [row.before, state.scene] = [state.scene, await this.#partner.show(state, scene)];
      }
    } catch (error) {
      if (this.#isGone(error)) throw error;
      row.problem = reasonOf(error);
    }
    row.isWaiting = false;
  }

  async #takeBack(row) {
    const { state } = this;
    if (row.before) state.scene = await this.#partner.show(state, row.before);
    if (turnOf(row, state.dialog)) {
      const { turns } = await this.#partner.read(state); // its number may be another turn's by now
      const isThere = reconciled([row], state.dialog, turns).includes(row);
      if (isThere && row.reply.turn === turns.length) await this.#partner.undo(state, row.reply.turn);
      this.#isInDoubt = true;
    }
    state.rows = state.rows.filter((other) => other !== row);
  }

  async #reread() {
    const { state } = this;
    this.#isInDoubt = false;
    const { turns, scene } = await this.#partner.read(state);
    state.rows = reconciled(state.rows, state.dialog, turns);
    if (JSON.stringify(scene.objects) === JSON.stringify(state.scene.objects)) return;
    [state.scene, state.rows] = [scene, insert(state.rows, { note: CHANGED_ELSEWHERE, isNotice: true })];
  }

  #isGone = (error) => GONE.includes(error.code) && this.state.hasBegun;

  /** The rows stay in view, and the scene opens a new dialog. */
  #forget() {
    const { state } = this;
    const hasTurns = state.rows.some((row) => turnOf(row, state.dialog) && !row.isUndone);
    if (hasTurns) state.rows = insert(state.rows, { note: FORGOTTEN, isNotice: true });
    Object.assign(state, { hasBegun: false, dialog: null, opening: newKey() });
  }
}
