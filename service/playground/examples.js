// Things to say. They are made from the scene's objects, so they fit a user's own scene too.

import { OPEN_MODEL } from "./partners.js";
import { describe, isDoubtful, likeliest, wordedKeys } from "./scene.js";

const SHOWN = 4;
const PLAIN = 0.8; // the probability of a colour that is worth asking for
const FOLLOW_UP = "Follow up with “it” or “those”.";

// A step is the whole guess so far, so one that does not extend the last takes words back.
const wordByWord = (text) => text.split(" ").map((_, at, words) => words.slice(0, at + 1).join(" "));
const said = (text, note) => ({ text, note, steps: wordByWord(text) });
const misheard = (wrong, text, note) => ({
  text,
  note,
  steps: [...wordByWord(wrong), wrong, ...wordByWord(text).slice(wrong.split(" ").length - 1), text],
});

const IN_GERMAN = [
  said("das rote Kreuz oben links", "the red cross at the top left"),
  said("unten rechts das gelbe T", "at the bottom right, the yellow T"),
  misheard("das graue", "das blaue Kreuz", "the blue cross, first misheard as grey"),
  said("die gelbe Treppe", "the yellow staircase"),
];

const isGerman = (model) => model.name === "pento-de";
const takesOrders = (model) => model.name === OPEN_MODEL;

export const languageOf = (model) => (isGerman(model) ? "de-DE" : "en-US");

export function promptsFor(model) {
  if (model.kind === "resolver") {
    const welcome = `Describe one object${isGerman(model) ? " in German" : ""}. The scores move with every word.`;
    return { placeholder: "Describe an object", welcome };
  }
  if (!takesOrders(model)) return { placeholder: "Ask a question", welcome: `Ask about the scene. ${FOLLOW_UP}` };
  const welcome = `Ask about the scene, or say what to do. ${FOLLOW_UP} The scores move with every word.`;
  return { placeholder: "Ask or command", welcome };
}

const NAMERS = [
  (object) => describe(object, wordedKeys(object).slice(-1)),
  (object) => describe(object, [...new Set(["color", ...wordedKeys(object).slice(-1)])]),
  (object) => describe(object),
];

/** The shortest name of each object that has one to itself, those first that the detector is surest of. */
function namesOf(objects) {
  const lists = NAMERS.map((namer) => objects.map(namer));
  const telling = (at) => lists.find((names) => names.indexOf(names[at]) === names.lastIndexOf(names[at]))?.[at];
  const named = objects.map((object, at) => ({ object, name: telling(at) }));
  return named
    .filter(({ object, name }) => name && !isDoubtful(object))
    .sort((one, other) => (other.object.score ?? 1) - (one.object.score ?? 1));
}

/** What could follow the conversation so far. Each is {text, note, steps}. */
export function examplesFor({ model, state: { scene, rows } }) {
  if (isGerman(model)) return IN_GERMAN;
  const texts = (model.kind === "dialog" ? utterances : descriptions)(scene.objects, model, rows.at(-1)?.reply);
  const isNew = (text) => text && !rows.slice(-8).some(({ question }) => question === text);
  return texts.filter(isNew).slice(0, SHOWN).map((text) => said(text));
}

function descriptions(objects) {
  return [...namesOf(objects).slice(0, 2).map(({ name }) => `the ${name}`), "the one furthest to the right"];
}

const hasPlainColour = (object) => object?.color && !(object.color[likeliest(object.color)] < PLAIN);

function utterances(objects, model, last) {
  const meant = last && !last.declined ? (last.answer ? last.objects : (last.targets ?? [])) : [];
  const it = meant.length === 1 && objects.find(({ id }) => id === meant[0]);
  const others = namesOf(objects).filter(({ object }) => object !== it);
  const [first, second, third] = others.map(({ name }) => `the ${name}`);
  const coloured = others.find(({ object, name }) => hasPlainColour(object) && !name.includes(likeliest(object.color)));
  const isOpen = takesOrders(model);
  const wavers = (last?.declined?.candidates ?? last?.candidates)?.length;
  return [
    ...(wavers ? ["the left one", "the right one"] : []),
    hasPlainColour(it) && "What colour is it?",
    it && isOpen && first && `Put it next to ${first}`,
    it && "What is to its left?",
    isOpen && second && `Put ${second} next to ${first}`,
    coloured && `What colour is the ${coloured.name}?`,
    isOpen && third && `Pick up ${third}`,
    isOpen && third && `Is ${third} left of ${first}?`,
    isOpen && second && `Where is ${second}?`,
    ...("material" in model.attributes ? ["How many shiny things are there?", "What shape is the leftmost thing?"] : []),
    !("score" in (objects[0] ?? {})) && "How many objects are there?",
  ];
}
