// The dialog view: questions, their answers, and what each answer rests on.

import { call } from "./api.js";
import { byId, element, percent, refill, sentence, span, unknownWords } from "./dom.js";
import { questions } from "./examples.js";
import { highlight } from "./stage.js";

const LEAST_ALTERNATIVE = 0.05;
const LEAST_WEIGHT = 0.01;

let scene = null;
let dialog = null; // its path
let turns = []; // each reply, with its question and its button
let selected = null;
let queue = Promise.resolve();

/** Runs the actions in order, so that a quick second question follows the first. */
export function inTurn(action, problem = byId("ask-problem")) {
  queue = queue.then(async () => {
    problem.textContent = "";
    try {
      await action();
    } catch (error) {
      problem.textContent = sentence(error.message);
    }
  });
}

export function begin(newScene, id) {
  if (dialog) call("DELETE", dialog).catch(() => {}); // at worst it expires
  [scene, dialog, turns] = [newScene, `v1/dialogs/${id}`, []];
  byId("turns").replaceChildren();
  byId("ask-problem").textContent = "";
  byId("restart").disabled = false;
  changed();
}

export function showEvidence() {
  if (!byId("ask-view").hidden) highlight(selected?.objects ?? []);
}

async function ask(question) {
  if (!dialog) throw new Error("Pick a scene first.");
  const reply = await call("POST", `${dialog}/turns`, { question });
  byId("declined")?.remove();
  if (reply.declined) {
    byId("turns").append(declinedEntry(question, reply));
    changed(null);
  } else {
    const turn = { ...reply, question };
    turn.button = turnButton(turn);
    turns.push(turn);
    byId("turns").append(element("li", {}, turn.button));
    changed();
  }
  byId("transcript").scrollTop = byId("transcript").scrollHeight;
}

async function undo() {
  if (!turns.length) return;
  await call("DELETE", `${dialog}/turns/${turns.at(-1).turn}`);
  turns.pop().button.parentElement.remove();
  byId("declined")?.remove();
  if (!turns.length && document.activeElement === byId("undo")) byId("restart").focus();
  changed();
}

async function restart() {
  begin(scene, (await call("POST", "v1/dialogs", { scene: { objects: scene.objects } })).id);
}

function turnButton(turn) {
  const rivals = turn.alternatives.filter((other) => other.confidence >= LEAST_ALTERNATIVE);
  const remarks = [
    ...rivals.map((other) => `Or “${other.answer}”, ${percent(other.confidence)}.`),
    unknownWords(turn.unknown_words),
  ];
  return element(
    "button",
    { className: "turn", onclick: () => select(turn) },
    span("weight"),
    span("question", turn.question),
    element("span", { className: "reply" }, span("answer", turn.answer), span("sure", `${percent(turn.confidence)} sure`)),
    span("remarks", remarks.join(" ").trim()),
  );
}

function declinedEntry(question, { declined, unknown_words }) {
  const reason = `${sentence(declined.message)} ${unknownWords(unknown_words)}`;
  const parts = [span("question", question), span("reply", "no answer"), span("remarks", reason)];
  return element("li", { id: "declined", className: "turn" }, ...parts);
}

function changed(turn = turns.at(-1)) {
  byId("undo").disabled = !turns.length;
  const offer = (text) => element("button", { onclick: () => inTurn(() => ask(text)) }, text);
  refill(byId("ask-examples"), questions(scene, turns).map(offer));
  select(turn);
}

/** Shades the turns before this one by its attention on them, as in Table 2 of the CAM-MAC paper. */
function select(turn) {
  selected = turn;
  for (const { button, turn: number } of turns) {
    const weight = turn?.history_attention[number] ?? 0; // index 0 is the caption's
    button.ariaPressed = number === turn?.turn;
    button.style.setProperty("--attention", weight);
    button.querySelector(".weight").textContent = weight < LEAST_WEIGHT ? "" : percent(weight);
  }
  showEvidence();
}

byId("undo").onclick = () => inTurn(undo);
byId("restart").onclick = () => inTurn(restart);
byId("ask-form").onsubmit = (event) => {
  event.preventDefault();
  const input = byId("question");
  const question = input.value.trim();
  if (!question) return;
  input.value = "";
  inTurn(() =>
    ask(question).catch((error) => {
      input.value ||= question;
      throw error;
    }),
  );
};
