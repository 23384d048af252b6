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

/** While nothing fits, the boxes stay dark: the scores then say only which object fits least badly. */
export function showScores({ scores, no_match, best }) {
  for (const [id, { box, line }] of marks) {
    const shown = best === null ? 0 : scores[id];
    setScore(line, scores[id], percent(scores[id]));
    setScore(box, shown, shown < LEAST_LABELLED ? "" : percent(shown));
  }
  setScore(noMatch, no_match, percent(no_match));
  noMatch.classList.toggle("lit", best === null);
}

function setScore(part, score, label) {
  part.style.setProperty("--score", score);
  part.querySelector(".score").textContent = label;
}
