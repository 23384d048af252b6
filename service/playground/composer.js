// The box for the next utterance: typed, spoken, or played from an example.

import { byId, element, refill, setText } from "./dom.js";
import { examplesFor, languageOf, promptsFor } from "./examples.js";
import { drawHeard } from "./heard.js";
import { redraw } from "./redraw.js";
import { canListen, listen } from "./speech.js";
import { splitWords, Utterance } from "./utterance.js";

const [TYPING_PAUSE_MS, SPEAKING_PACE_MS] = [350, 320];
const PRIVACY = "Speak. Your browser's recogniser may send the sound to its maker.";
const NOT_SENT = "The words have not been sent: check them, then press Send.";

const input = byId("words");

let conversation = null;
let utterance = new Utterance();
let timer = null;
let listening = null;
let speechProblem = null;

export const isComposing = () => Boolean(input.value.trim() || listening);

/** Returns the reply to the words so far, if it has come. */
export function drawComposer(shown) {
  if (shown !== conversation || shown.state.draft !== input.value) turnTo(shown);
  const { model, state } = conversation;
  input.lang = languageOf(model);
  const { placeholder, welcome } = promptsFor(model);
  input.placeholder = placeholder;
  setText(byId("welcome"), !conversation.problem && welcome);
  byId("speak").ariaPressed = Boolean(listening);
  byId("speak").title = listening ? "Listening. Click to finish." : PRIVACY;
  setText(byId("speech-problem"), speechProblem);
  byId("examples").hidden = isComposing();
  byId("live").hidden = !isComposing();
  const examples = state.scene && !isComposing() ? examplesFor(conversation) : [];
  refill(byId("examples"), examples, ({ text, note = "", steps }) =>
    element("button", { lang: input.lang, title: note, onclick: () => play(steps) }, text),
  );
  return drawHeard(conversation, utterance, listening ? "Listening" : "");
}

/** Each conversation has its own unsent words. */
function turnTo(shown) {
  interrupt();
  [conversation, utterance, input.value] = [shown, new Utterance(), shown.state.draft];
  utterance.type(splitWords(input.value));
}

function interrupt() {
  clearTimeout(timer);
  listening?.cancel();
  listening = speechProblem = null;
}

function typeAll() {
  utterance.type(splitWords(input.value));
  redraw();
}

function hear(words) {
  utterance.hear(words);
  conversation.setDraft((input.value = words.map(({ word }) => word).join(" ")));
}

function send() {
  interrupt();
  typeAll();
  if (!utterance.said.length) return;
  conversation.say(utterance.said);
  utterance = new Utterance();
  conversation.setDraft((input.value = ""));
}

function play([step, ...rest]) {
  interrupt();
  if (!step) return send();
  if (byId("examples").contains(document.activeElement)) byId("send").focus(); // the examples are about to hide
  hear(splitWords(step).map((word) => ({ word })));
  timer = setTimeout(play, SPEAKING_PACE_MS, rest);
}

/** Speech goes on from the words in the box. Only an utterance that was heard whole, and nothing else, sends itself. */
function speak() {
  interrupt();
  typeAll();
  const earlier = utterance.words.map((entry) => ({ ...entry }));
  const onEnd = (problem) => {
    listening = null;
    if (problem) speechProblem = input.value.trim() ? `${problem} ${NOT_SENT}` : problem;
    else if (!earlier.length) send();
    redraw();
  };
  if (canListen) listening = listen(input.lang, (words) => hear([...earlier, ...words]), onEnd);
  else speechProblem = "This browser has no speech recognition. Chrome, Edge and Safari have.";
}

// The last word counts once it is followed by a space or a pause, so that half a word does not move the scores.
input.oninput = () => {
  interrupt();
  const isUnfinished = /\S$/.test(input.value) && input.selectionEnd === input.value.length;
  utterance.type(splitWords(input.value).slice(0, isUnfinished ? -1 : undefined));
  timer = setTimeout(typeAll, TYPING_PAUSE_MS);
  conversation.setDraft(input.value);
};
byId("composer").onsubmit = (event) => {
  event.preventDefault();
  send();
};
byId("speak").onclick = () => (listening ? listening.finish() : speak());
