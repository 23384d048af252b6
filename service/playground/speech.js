// From the browser's Web Speech API to the words of a hypothesis.

import { bare, splitWords } from "./utterance.js";

const Recognition = window.SpeechRecognition ?? window.webkitSpeechRecognition;
const PROBLEMS = {
  "not-allowed": "The browser may not use the microphone. It needs your permission, and HTTPS or localhost.",
  "audio-capture": "No microphone was found.",
  "no-speech": "Nothing was heard. Try again.",
  network: "The browser could not reach its speech service. You can type instead.",
};

export const canListen = Boolean(Recognition);

/** The whole guess in a result list, which may have shrunk since the last one. */
export function wordsOf(results) {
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

/** Listens for one utterance. Returns the recognition, to stop or abort. */
export function listen(lang, { onWords, onProblem, onEnd }) {
  const recognition = Object.assign(new Recognition(), { lang, interimResults: true });
  recognition.onresult = ({ results }) => onWords(wordsOf(results));
  recognition.onerror = ({ error }) => onProblem(PROBLEMS[error] ?? `Speech recognition failed: ${error}.`);
  recognition.onend = onEnd;
  recognition.start();
  return recognition;
}
