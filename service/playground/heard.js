// The words so far, a doubt for any of them, and what they would mean.

import { byId, element, percent, refill, setText, span } from "./dom.js";
import { previewOf } from "./preview.js";
import { redraw } from "./redraw.js";
import { wordsOf } from "./reply.js";
import { answerParts } from "./transcript.js";

const TOO_EARLY = { text: null, declined: { message: "not understood so far" } };

const slider = byId("doubt").querySelector("input");

let words = [];
let chosen = null; // the word that the slider is for

/** `idle` is shown while there are no words. Returns the reply to them, if it has come. */
export function drawHeard(conversation, utterance, idle) {
  const { revoked, said } = utterance;
  words = utterance.words;
  if (!words.includes(chosen)) chosen = null;
  const standing = words.map((entry, place) => ({ ...entry, place, isChosen: entry === chosen }));
  refill(byId("heard"), [...revoked, ...standing].sort((one, other) => one.place - other.place), chipOf);
  byId("doubt").hidden = !chosen;
  if (chosen) slider.value = 100 * chosen.confidence;
  setText(byId("doubted-word"), chosen?.word);

  const { reply, problem } = previewOf(conversation, said) ?? {};
  const isTooEarly = reply?.declined?.code === "out_of_domain"; // as the first words of most sentences are
  const answer = reply && wordsOf(isTooEarly ? { ...reply, ...TOO_EARLY } : reply, conversation.state.scene);
  const waiting = said.length ? !reply && !problem && !conversation.problem && "Waiting for the server" : idle;
  refill(byId("preview"), [{ answer, problem, waiting }], () =>
    element(
      "div",
      { className: reply?.declined ? "turn declined" : "turn" },
      ...(answer ? answerParts(answer) : [span("waiting", waiting), span("remarks", problem)]),
    ),
  );
  return reply;
}

function chipOf({ word, confidence, place, isChosen }) {
  if (confidence === undefined) return element("del", { title: "The recogniser took this back." }, word);
  const onclick = () => {
    chosen = chosen === words[place] ? null : words[place];
    redraw();
  };
  const doubt = confidence < 1 && span("confidence", percent(confidence));
  return element("button", { title: "Click to doubt this word.", ariaPressed: isChosen, onclick }, word, doubt);
}

slider.oninput = () => {
  chosen.confidence = slider.value / 100;
  redraw();
};
