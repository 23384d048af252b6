// The picture with a box on each object, and the list of objects under it.

import { byId, element, percent, span } from "./dom.js";
import { describe } from "./scene.js";

const LEAST_LABELLED = 0.1;

let marks = new Map();
const noMatch = row("∅", "nothing here fits");
noMatch.id = "no-match";

function row(number, name) {
  return element("li", {}, span("number", number), span("name", name), span("score"));
}

export function showScene({ url, width, height, objects }, title) {
  byId("picture").src = url;
  byId("stage").style.setProperty("--ratio", width / height);
  byId("objects-title").textContent = title;
  marks = new Map(
    objects.map((object, index) => {
      const [left, top, right, bottom] = object.box;
      const box = element("div", { className: "box" }, element("span", {}, String(index + 1), span("score")));
      const margins = [top / height, 1 - right / width, 1 - bottom / height, left / width];
      box.style.inset = margins.map((share) => `${100 * share}%`).join(" ");
      const line = row(String(index + 1), describe(object));
      line.onpointerenter = () => box.classList.add("pointed");
      line.onpointerleave = () => box.classList.remove("pointed");
      return [object.id, { box, line }];
    }),
  );
  byId("boxes").replaceChildren(...[...marks.values()].map((mark) => mark.box));
  byId("objects").replaceChildren(...[...marks.values()].map((mark) => mark.line), noMatch);
}

export function highlight(ids) {
  for (const [id, { box, line }] of marks) {
    for (const part of [box, line]) part.classList.toggle("lit", ids.includes(id));
    line.ariaCurrent = ids.includes(id);
  }
}

export const nothingFits = ({ no_match }) => no_match >= 0.5;

/** A score says which object is meant if any is, so each is shown as its share of what `no_match` leaves. */
export function showScores(reply) {
  const { scores, no_match } = reply;
  for (const [id, { box, line }] of marks) {
    const shown = scores[id] * (1 - no_match);
    setScore(line, shown, percent(shown));
    setScore(box, shown, shown < LEAST_LABELLED ? "" : percent(shown));
  }
  setScore(noMatch, no_match, percent(no_match));
  noMatch.classList.toggle("lit", nothingFits(reply));
}

function setScore(part, score, label) {
  part.style.setProperty("--score", score);
  part.querySelector(".score").textContent = label;
}
