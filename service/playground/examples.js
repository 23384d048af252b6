// Things to say. Those for a picture are made from its detected objects, so they fit a user's own image too.

import { BOARD } from "./board.js";
import { describe } from "./scene.js";

const SHOWN = 4;
const ABOUT_IT = [
  "What is it made of?", "How many things are in front of it?", "Is there anything to its left?",
  "How big is it?", "How many other things have its shape?",
];
const ABOUT_THEM = ["How many of those are large?", "Are any of them cubes?"];
const ABOUT_ALL = [
  "How many shiny things are there?", "What shape is the leftmost thing?", "Are there any red cubes?",
  "What colour is the thing nearest the camera?", "How many objects are there?",
];

// A step is the whole guess so far, so one that does not extend the last takes words back.
const wordByWord = (text) => text.split(" ").map((_, at, words) => words.slice(0, at + 1).join(" "));
const said = (text, note) => ({ text, note, steps: wordByWord(text) });
const misheard = (wrong, text, note) => ({
  text,
  note,
  steps: [...wordByWord(wrong), ...wordByWord(text).slice(wrong.split(" ").length - 1)],
});

const ON_THE_BOARD = [
  said("das rote Kreuz oben links", "the red cross at the top left"),
  said("unten rechts das gelbe T", "at the bottom right, the yellow T"),
  misheard("das graue", "das blaue Kreuz", "the blue cross, first misheard as grey"),
  said("die gelbe Treppe", "the yellow staircase"),
];

/** Descriptions by these attributes that fit one object each. */
function telling(objects, attributes) {
  const names = objects.map((object) => describe(object, attributes));
  return names.filter((name) => names.indexOf(name) === names.lastIndexOf(name));
}

/** What could follow these turns. */
export function questions({ objects }, turns) {
  const count = turns.at(-1)?.objects.length ?? 0;
  const openers = [
    ...telling(objects, ["size", "shape"]).map((name) => `What colour is the ${name}?`).slice(0, 1),
    ...telling(objects, ["color"]).map((name) => `What shape is the ${name} thing?`).slice(-1),
  ];
  const isNew = (question) => !turns.slice(-8).some((turn) => turn.question === question);
  const followUps = [[], ABOUT_IT][count] ?? ABOUT_THEM;
  return [...followUps.filter(isNew).slice(0, SHOWN - 1), ...[...openers, ...ABOUT_ALL].filter(isNew)].slice(0, SHOWN);
}

/** Each is {text, note, steps}. */
export function descriptions(scene) {
  if (scene === BOARD) return ON_THE_BOARD;
  const { objects } = scene;
  const distinct = (attributes) => [...new Set(objects.map((object) => describe(object, attributes)))];
  const [full] = telling(objects, ["size", "color", "shape"]);
  const pair = telling(objects, ["color", "shape"]).at(-1);
  const otherColor = distinct(["color"]).find((color) => !pair?.startsWith(color));
  const absent = distinct(["color"])
    .flatMap((color) => distinct(["shape"]).map((shape) => `${color} ${shape}`))
    .findLast((name) => !distinct(["color", "shape"]).includes(name));
  return [
    full && said(`the ${full}`, "by its looks"),
    said("the one furthest to the right", "by its place"),
    pair && otherColor && misheard(`the ${otherColor}`, `the ${pair}`, `first misheard as “${otherColor}”`),
    pair && otherColor && said(`the ${otherColor}, no, the ${pair}`, "a change of mind"),
    absent && said(`the ${absent}`, "not in the scene"),
  ].filter(Boolean);
}
