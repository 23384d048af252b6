// What the words in the box would mean if they were sent now.

import { reasonOf } from "./problems.js";
import { redraw } from "./redraw.js";
import { persist } from "./retry.js";
import { interpret } from "./stream.js";

let wanted = null; // {conversation, start, words, about}
let latest = null; // {about, reply or problem}
let isAsking = false;

/** {reply} or {problem}, once it has come for exactly these words at this point of this conversation. */
export function previewOf(conversation, words) {
  const { start, state } = conversation;
  const about = JSON.stringify([start, state.rows.map((row) => row.key), words]);
  wanted = start && words.length ? { conversation, start, words, about } : null;
  if (wanted && latest?.about === about) return latest;
  latest = null;
  if (wanted && !isAsking) ask();
  return null;
}

/** One frame is under way at a time, and each attempt takes the newest words. */
async function ask() {
  isAsking = true;
  let asked;
  try {
    const reply = await persist(() => (asked = wanted) && interpret(asked.start, asked.words));
    latest = { about: asked?.about, reply };
    if (reply?.isNewScene && asked.start.dialog) asked.conversation.doubt();
  } catch (error) {
    const hasNoStream = error.code === "unknown_model" && asked.start.dialog;
    latest = { about: asked.about, problem: hasNoStream ? "This model answers once you send." : reasonOf(error) };
    if (!hasNoStream) asked.conversation.doubt();
  }
  isAsking = false;
  redraw();
}
