// The rows of a conversation. Each has a `key`, and is one of:
//   something said     {question, words}, then with its `reply` and the `dialog` that gave it
//   a change of scene  {note, correction or labels}, then with the scene `before` it
//   a notice           {note, isNotice}
// A row `isWaiting` until the server has taken it or given a `problem`, and `isSent` once the server may have it.
// It `isUndone` from the user's undo until the server's.

import { newKey } from "./api.js";
import { bare } from "./utterance.js";

/** Its number in this dialog's record, if it is there. */
export const turnOf = (row, dialog) => (row.dialog === dialog && row.reply?.turn) || null;

/** The rows before this place were about another scene, or are unknown to the server. */
export const presentStart = (rows) => rows.findLastIndex((row) => row.before || row.isNotice) + 1;

/** Adds a row before those that are still to be sent. */
export function insert(rows, row) {
  const firstWaiting = rows.findIndex(({ isWaiting }) => isWaiting);
  return rows.toSpliced(firstWaiting < 0 ? rows.length : firstWaiting, 0, { key: newKey(), ...row });
}

/** The rows with exactly the turns that the server has. Declines and notes, which it has not, stay in place. */
export function reconciled(rows, dialog, turns) {
  const seen = new Set();
  let result = rows.filter((row) => {
    const number = turnOf(row, dialog);
    if (!number) return true;
    return bare(turns[number - 1]?.question ?? "") === bare(row.question) && !seen.has(number) && seen.add(number);
  });
  for (const turn of turns) {
    const stored = { question: turn.question, reply: turn, dialog };
    const next = result.findIndex((row) => turnOf(row, dialog) >= turn.turn);
    if (seen.has(turn.turn)) result[next].reply = turn;
    else result = next < 0 ? insert(result, stored) : result.toSpliced(next, 0, { key: newKey(), ...stored });
  }
  return result;
}
