// The picture with a box on each object, and the list of objects.

import { byId, element, percent, refill, setText, span } from "./dom.js";
import { edit } from "./editor.js";
import { redraw } from "./redraw.js";
import { marksOf, shareOf } from "./reply.js";
import { describe, isDoubtful, layOut, nameOf } from "./scene.js";

const LEAST_SHARE = 0.1; // that is written out
const SURE = 0.8; // of a detector's score
const WIDEST_NAME = 30; // characters

/** `reply` is the one whose marks and scores are shown, if any. */
export function drawStage(conversation, reply) {
  const { source, state, problem } = conversation;
  const picture = drawPicture(source);
  const scene = state.scene ?? { objects: [] };
  const { ratio, boxes } = layOut(scene, source.scene ? source.size : picture); // given boxes are the original's
  const marks = marksOf(reply);
  byId("stage").style.setProperty("--ratio", ratio);
  byId("stage").classList.toggle("plan", !source.url);
  byId("stage").classList.toggle("marked", marks.size > 0);
  const isLooking = !state.scene || state.rows.some((row) => row.isWaiting && row.labels);
  setText(byId("looking"), isLooking && !problem && (source.scene ? "Reading the scene" : "Looking for objects"));

  const items = scene.objects.map((object, at) => ({ object, box: boxes[at], key: state.opening }));
  const correct = (object) => () => edit(conversation, object);
  refill(byId("boxes"), items, ({ object, box }) => boxOf(object, box, correct(object)));
  refill(byId("objects"), items, ({ object }) => lineOf(object, correct(object)));
  const longest = Math.max(0, ...scene.objects.map((object) => describe(object).length));
  byId("objects").style.setProperty("--longest", Math.min(longest, WIDEST_NAME));
  scene.objects.forEach(({ id }, at) => {
    const [box, line] = [byId("boxes").children[at], byId("objects").children[at]];
    const { role = "", word } = marks.get(id) ?? {};
    const share = shareOf(reply, id);
    for (const part of [box, line]) {
      part.dataset.role = role;
      part.style.setProperty("--share", share);
      setText(part.querySelector(".share"), share >= LEAST_SHARE && percent(share));
    }
    setText(box.querySelector(".word"), word);
    line.firstChild.ariaDescription = role;
    line.onpointerenter = line.onpointerleave = ({ type }) => box.classList.toggle("pointed", type === "pointerenter");
  });
  const roles = new Set([...marks.values()].map(({ role }) => role));
  for (const key of byId("legend").children) key.hidden = !roles.has(key.dataset.role);
}

/** Each picture has its own element, or the last one would stay under the new boxes while it loads. Returns its size. */
function drawPicture({ url, name }) {
  const make = (src) => element("img", { src, alt: `The scene: ${name}. Its objects are listed below.`, onload: redraw });
  refill(byId("picture"), url ? [url] : [], make);
  const image = byId("picture").firstChild;
  return image?.naturalWidth ? { width: image.naturalWidth, height: image.naturalHeight } : null;
}

function boxOf(object, [left, top, right, bottom], onclick) {
  const tag = element("span", { className: "tag" }, span("word"), span("name", nameOf(object)), span("share"));
  const box = element("div", { className: "box", onclick }, tag);
  box.classList.toggle("doubtful", isDoubtful(object));
  box.classList.toggle("sure", object.score >= SURE);
  box.classList.toggle("high", top < 0.08);
  box.classList.toggle("short", bottom < 0.5);
  box.classList.toggle("right", left > 0.7);
  box.style.inset = [top, 1 - right, 1 - bottom, left].map((share) => `${100 * share}%`).join(" ");
  box.style.setProperty("--layer", Math.round(100 * (1 - (right - left) * (bottom - top)))); // small ones on top
  return box;
}

function lineOf(object, onclick) {
  const name = describe(object) || nameOf(object);
  const title = "score" in object ? `${name}, found with ${percent(object.score)} confidence` : name;
  const button = element("button", { title, onclick }, span("id", object.id), " ", span("name", name), " ", span("share"));
  return element("li", { className: isDoubtful(object) ? "doubtful" : "" }, button);
}
