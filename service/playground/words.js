// The stream view: typed, spoken or played words, and the scores after each.

import { byId, element, percent, refill, sentence, span, unknownWords } from "./dom.js";
import { descriptions } from "./examples.js";
import { describe } from "./scene.js";
import { canListen, listen } from "./speech.js";
import { highlight, nothingFits, showScores } from "./stage.js";
import { Stream } from "./stream.js";
import { splitWords, Utterance } from "./utterance.js";

const TYPING_PAUSE_MS = 350;
const SPEAKING_PACE_MS = 650;

const [input, slider] = [byId("description"), byId("confidence")];
const stream = new Stream(showReply);

let scene = null;
let utterance = new Utterance();
let finished = false; // its words stay in view until the next ones come
let chosen = null; // the word that the slider is for
let timer = null;
let recognition = null;

/** Null leaves the view. */
export function setScene(newScene) {
  scene = newScene;
  startAfresh();
  if (!scene) return;
  const examples = descriptions(scene);
  const offer = ({ text, note, steps }) =>
    element("button", { onclick: () => play(steps) }, element("span", { lang: scene.language }, text), span("hint", note));
  refill(byId("words-examples"), examples.map(offer));
  input.lang = scene.language;
  input.placeholder = `Type in ${scene.language.startsWith("de") ? "German" : "English"}: ${examples[0].text}`;
  send();
}

function interrupt() {
  clearTimeout(timer);
  if (recognition) Object.assign(recognition, { onresult: null, onerror: null, onend: null }).abort();
  setRecognition(null);
}

function startAfresh() {
  interrupt();
  [utterance, finished, chosen, input.value] = [new Utterance(), false, null, ""];
}

function hear(words) {
  if (finished) [utterance, finished] = [new Utterance(), false];
  utterance.revise(words);
  chosen = utterance.standing.at(-1);
  send();
}

const hearText = (text) => hear(splitWords(text).map((word) => ({ word })));

function finish() {
  [finished, input.value] = [true, ""];
  send();
}

function send() {
  showWords();
  const words = utterance.standing.map(({ word, confidence }) => ({ word, confidence }));
  if (scene) stream.send({ scene, words, end: finished });
}

function play(steps) {
  startAfresh();
  byId("stage").scrollIntoView({ block: "nearest" });
  const say = (at) => {
    hearText((input.value = steps[at]));
    if (at + 1 < steps.length) timer = setTimeout(say, SPEAKING_PACE_MS, at + 1);
  };
  say(0);
}

function setRecognition(running) {
  recognition = running;
  byId("speak").ariaPressed = Boolean(running);
  byId("speak").textContent = running ? "Listening…" : "Speak";
}

function speak() {
  startAfresh();
  showWords();
  const onWords = (words) => {
    input.value = words.map(({ word }) => word).join(" ");
    hear(words);
  };
  const onProblem = (message) => (byId("words-problem").textContent = message);
  const onEnd = () => {
    setRecognition(null);
    if (utterance.standing.length) finish();
  };
  setRecognition(listen(scene.language, { onWords, onProblem, onEnd }));
}

function showWords() {
  const chip = (entry) => {
    if (entry.revoked) return element("del", { title: "taken back" }, entry.word);
    const doubt = entry.confidence < 1 && span("hint", percent(entry.confidence));
    const choose = () => {
      chosen = entry;
      showWords();
    };
    return element("button", { ariaPressed: entry === chosen, onclick: choose }, entry.word, doubt);
  };
  refill(byId("heard"), utterance.entries.map(chip));
  slider.disabled = !chosen;
  slider.value = 100 * (chosen?.confidence ?? 1);
  byId("chosen-word").textContent = chosen ? `“${chosen.word}”` : "a word";
  byId("confidence-value").textContent = percent(chosen?.confidence ?? 1);
}

function showReply(reply, request) {
  if (request.scene !== scene) return;
  byId("words-problem").textContent = reply.type === "error" ? sentence(reply.message) : "";
  if (reply.type === "error") return;
  const hasWords = request.words.some((word) => word.confidence > 0);
  showScores(reply);
  highlight([reply.best]);
  byId("verdict").replaceChildren(...(hasWords ? verdict(reply) : []));
  byId("remarks").textContent = unknownWords(reply.unknown_words);
}

function verdict(reply) {
  const { best, scores, no_match, final } = reply;
  const lead = span("lead", final ? "Final choice" : "Best so far");
  if (best === null && !nothingFits(reply)) return [lead, span("answer", "no single object")];
  const object = scene.objects.find(({ id }) => id === best);
  const [name, share] = object ? [describe(object), scores[best] * (1 - no_match)] : ["nothing here fits", no_match];
  return [lead, span("answer", name), span("sure", percent(share))];
}

// A word counts once it is followed by a space or a pause, so that half a word does not move the scores.
input.oninput = () => {
  interrupt();
  if (/(^|\s)$/.test(input.value)) hearText(input.value);
  else timer = setTimeout(() => hearText(input.value), TYPING_PAUSE_MS);
};
byId("words-form").onsubmit = (event) => {
  event.preventDefault();
  interrupt();
  if (!input.value.trim()) return;
  hearText(input.value);
  finish();
};
slider.oninput = () => {
  chosen.confidence = slider.value / 100;
  send();
};
byId("speak").onclick = () => (recognition ? recognition.stop() : scene && speak());
byId("speak").disabled = !canListen;
byId("speech-note").textContent = canListen
  ? "Speak uses your browser's recogniser, which may send the sound to its maker."
  : "This browser has no speech recognition. Chrome, Edge and Safari have.";
