// From the browser's Web Speech API to the words of a hypothesis.

import { bare, splitWords } from "./utterance.js";

const Recognition = window.SpeechRecognition ?? window.webkitSpeechRecognition;
const PROBLEMS = {
  aborted: "Listening was interrupted.",
  "audio-capture": "No microphone was found, or it cannot be used.",
  "language-not-supported": "The browser cannot recognise this language.",
  network: "The browser could not reach its speech service.",
  "no-speech": "Nothing was heard.",
  "not-allowed": "The browser may not use the microphone. It needs your permission, and HTTPS or localhost.",
  "service-not-allowed": "The browser's speech service is switched off or not allowed.",
};
const FAILED = "The browser's speech recognition failed.";
const UNCLEAR = "The browser could not make out what was said.";
const UNFINISHED = "Listening ended before the browser was sure of the words.";

export const canListen = Boolean(Recognition);

/** The whole guess in a result list, which may have shrunk since the last one. */
function wordsOf(results) {
  const pieces = [];
  for (const result of results) {
    // An interim's confidence says how stable it is, not how likely; 0 means that none was set.
    const confidence = (result.isFinal && result[0].confidence) || 1;
    const words = splitWords(result[0].transcript).map((word) => ({ word, confidence }));
    // Chrome on Android marks each growing guess as final, and repeats the last.
    const last = pieces.at(-1);
    if (last?.isFinal && last.words.every(({ word }, at) => bare(word) === bare(words[at]?.word ?? ""))) pieces.pop();
    pieces.push({ words, isFinal: result.isFinal });
  }
  return pieces.flatMap((piece) => piece.words);
}

/** Listens for one utterance. `onEnd` is called once, with a problem unless the words are whole, but not after `cancel`. */
export function listen(lang, onWords, onEnd) {
  const recognition = Object.assign(new Recognition(), { lang, interimResults: true });
  let problem = PROBLEMS["no-speech"];
  const cancel = () => Object.assign(recognition, { onresult: null, onerror: null, onnomatch: null, onend: null }).abort();
  const end = (problem) => {
    cancel();
    onEnd(problem);
  };
  recognition.onresult = ({ results }) => {
    const words = wordsOf(results);
    problem = !words.length ? UNCLEAR : [...results].at(-1).isFinal ? null : UNFINISHED;
    onWords(words);
  };
  recognition.onerror = ({ error }) => end(PROBLEMS[error] ?? FAILED);
  recognition.onnomatch = () => end(UNCLEAR);
  recognition.onend = () => end(problem);
  recognition.start();
  return { finish: () => recognition.stop(), cancel };
}
