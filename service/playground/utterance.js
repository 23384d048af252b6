// The words of one utterance: those that stand, and those that were taken back.

const MOST_REVOKED = 8;

export const splitWords = (text) => text.split(/\s+/).filter(Boolean);

/** As the server compares words. */
export const bare = (word) => word.toLowerCase().replace(/\p{P}/gu, "");

export class Utterance {
  /** Each is {word, confidence, revoked}. */
  entries = [];

  get standing() {
    return this.entries.filter((entry) => !entry.revoked);
  }

  /** `heard` is the whole new guess, as [{word, confidence}]. A word that stays keeps its confidence by default. */
  revise(heard) {
    const before = this.standing;
    const most = Math.min(before.length, heard.length);
    const same = (at) => bare(before.at(at).word) === bare(heard.at(at).word);
    let [head, tail] = [0, 0];
    while (head < most && same(head)) head++;
    while (head + tail < most && same(-1 - tail)) tail++;

    const gone = before.slice(head, before.length - tail);
    const fresh = heard.slice(head, heard.length - tail).map(() => ({ confidence: 1 }));
    for (const entry of gone) entry.revoked = true;
    this.entries.splice(tail ? this.entries.indexOf(before.at(-tail)) : this.entries.length, 0, ...fresh);
    this.standing.forEach((entry, at) => Object.assign(entry, heard[at]));

    // A word that only grew, as "cyl" into "cylinder", was never wrong.
    const grown = gone.filter((entry, at) => fresh[at] && bare(fresh[at].word).startsWith(bare(entry.word)));
    const stale = this.entries.filter((entry) => entry.revoked).slice(0, -MOST_REVOKED);
    this.entries = this.entries.filter((entry) => !grown.includes(entry) && !stale.includes(entry));
  }
}
