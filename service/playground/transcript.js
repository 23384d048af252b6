// The rows of the conversation, each with its answer.

import { byId, element, percent, refill, setText, span } from "./dom.js";
import { redraw } from "./redraw.js";
import { wordsOf } from "./reply.js";
import { presentStart, turnOf } from "./rows.js";

const LEAST_WEIGHT = 0.01;

let chosen = null; // the key of the row that the user has picked
let newest = null; // what was last at the end, to notice a change

/** Returns the reply that belongs on the picture: the picked row's or the last, unless new words are coming. */
export function drawTranscript({ state, problem }, isComposing) {
  const { rows, dialog } = state;
  const start = presentStart(rows);
  const end = JSON.stringify([state.key, rows.at(-1)?.key, rows.at(-1)?.isWaiting, isComposing]);
  if (end !== newest) chosen = null;
  const present = rows.slice(start).filter((row) => !row.isUndone);
  const selected = present.find(({ key }) => key === chosen) ?? (isComposing ? null : present.at(-1));

  refill(byId("rows"), rows.map((row, at) => contentOf(row, at < start, sceneAt(state, at), problem)), rowOf);
  rows.forEach((row, at) => {
    const button = byId("rows").children[at].querySelector("button");
    if (!button) return;
    const weight = attentionOn(turnOf(row, dialog), selected?.reply);
    button.ariaPressed = row === selected;
    button.style.setProperty("--attention", weight);
    setText(button.querySelector(".weight"), weight >= LEAST_WEIGHT && `drawn on: ${percent(weight)}`);
  });
  if (end !== newest) byId("transcript").scrollTop = 0;
  newest = end;
  return selected?.reply;
}

const sceneAt = ({ rows, scene }, at) => rows.find((row, later) => later > at && row.before)?.before ?? scene;

/** As in Table 2 of the CAM-MAC paper. The last weight is that of the turn just before. */
function attentionOn(turn, reply) {
  return (turn && turn < reply?.turn && reply.history_attention?.at(turn - reply.turn)) || 0;
}

function contentOf({ key, question, note, reply, problem, isWaiting, isUndone }, isPast, scene, isStuck) {
  const waiting = isStuck ? "" : isUndone ? "Undoing" : isWaiting && "Waiting for the server";
  if (isStuck && (isWaiting || isUndone)) problem = isUndone ? "Not undone yet." : "Not sent yet.";
  const answer = reply && !isUndone && wordsOf(reply, scene);
  return { key, question, note, problem, waiting, answer, isPast, isDeclined: Boolean(reply?.declined) };
}

function rowOf({ key, question, note, problem, waiting, answer, isPast, isDeclined }) {
  const status = [waiting && span("waiting", waiting), problem && span("refused", problem)];
  if (note) return element("li", { className: "note" }, span("what", note), ...status);
  const onclick = () => {
    chosen = key;
    redraw();
  };
  const button = element(
    "button",
    { className: isDeclined ? "turn declined" : "turn", disabled: isPast, onclick },
    span("question", question),
    span("weight"),
    ...(answer ? answerParts(answer) : []),
    ...status,
  );
  if (isPast) button.title = "This was said before the change below.";
  return element("li", {}, button);
}

export const answerParts = ({ text, sure, understood, remarks }) => [
  span("answer", text),
  span("confidence", sure),
  span("understood", understood),
  span("remarks", remarks),
];
