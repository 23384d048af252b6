// The words of one utterance: those that stand, and those that a recogniser has taken back.

const MOST_REVOKED = 8;

export const splitWords = (text) => text.split(/\s+/).filter(Boolean);

/** As the server compares words. */
export const bare = (text) => text.toLowerCase().replace(/[\p{P}\s]/gu, "");

export class Utterance {
  /** Each is {word, confidence}. */
  words = [];
  /** Each is {word, place}, its place among the words that stood. */
  revoked = [];
  /** Doubted words that have gone. Typing before a word changes it for a moment, and its doubt comes back with it. */
  #doubted = [];

  /** Those that count as said, as the stream takes them. */
  get said() {
    return this.words.filter(({ confidence }) => confidence > 0).map(({ word, confidence }) => ({ word, confidence }));
  }

  /** A writer sees their own edits, so none is struck out. */
  type(words) {
    this.#revise(words.map((word) => ({ word })));
    this.revoked = [];
  }

  /** `heard` is a recogniser's whole new guess, as [{word, confidence}]. */
  hear(heard) {
    const before = this.words;
    // A word that only grew, as "cyl" into "cylinder", was never wrong.
    const hasGrown = ({ word, place }) => bare(heard[place]?.word ?? "").startsWith(bare(word));
    const gone = this.#revise(heard).map((entry) => ({ word: entry.word, place: before.indexOf(entry) }));
    this.revoked = [...this.revoked, ...gone].filter((entry) => !hasGrown(entry)).slice(-MOST_REVOKED);
  }

  /** A word that stays keeps its confidence, unless it comes with one. Returns the entries that have gone. */
  #revise(next) {
    const before = this.words;
    const most = Math.min(before.length, next.length);
    const same = (one, other) => bare(one.word) === bare(other.word);
    let [head, tail] = [0, 0];
    while (head < most && same(before[head], next[head])) head++;
    while (head + tail < most && same(before.at(-1 - tail), next.at(-1 - tail))) tail++;

    const spare = [...before.slice(head, before.length - tail), ...this.#doubted];
    const middle = next.slice(head, next.length - tail).map((entry) => {
      const at = spare.findIndex((other) => same(other, entry));
      return at < 0 ? { confidence: 1 } : spare.splice(at, 1)[0];
    });
    this.words = [...before.slice(0, head), ...middle, ...before.slice(before.length - tail)];
    this.words.forEach((entry, at) => Object.assign(entry, next[at]));
    this.#doubted = spare.filter(({ confidence }) => confidence < 1);
    return spare.filter((entry) => before.includes(entry));
  }
}
