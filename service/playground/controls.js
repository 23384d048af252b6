// The thumbnails, the choice of model, and the other controls of the shelf and its current conversation.

import { byId, element, refill, setText, span } from "./dom.js";

let lastSource = null;

export function drawControls(shelf) {
  const { source, model, state, problem, undoable } = shelf.current;
  const count = (source) => shelf.about(source).flatMap(({ state }) => state.rows.filter((row) => row.question)).length;
  const thumbnails = shelf.sources.map((each) => ({ key: each.key, count: count(each), isChosen: each === source }));
  refill(byId("sources"), thumbnails, (thumbnail) => thumbnailOf(shelf, thumbnail));
  if (source !== lastSource) byId("sources").children[shelf.sources.indexOf(source)].scrollIntoView({ block: "nearest" });
  lastSource = source;

  const models = shelf.models.includes(model) ? shelf.models : [...shelf.models, { ...model, isGone: true }];
  refill(byId("model"), models, ({ name, isGone }) => element("option", { value: name }, name, isGone && " (not served)"));
  byId("model").value = model.name;
  byId("undo").disabled = !undoable;
  byId("restart").disabled = !state.rows.length;
  byId("stuck").hidden = !problem;
  setText(byId("stuck").firstElementChild, problem);
  refill(byId("credit"), [source.key], () => creditOf(shelf, source));
  byId("look-for").hidden = Boolean(source.scene) || (model.reads_images && Object.keys(model.attributes).length > 0);
}

function thumbnailOf(shelf, { key, count, isChosen }) {
  const source = shelf.sources.find((each) => each.key === key);
  const { name, url } = source;
  return element(
    "button",
    { title: name, ariaLabel: name, ariaPressed: isChosen, onclick: () => shelf.choose(source) },
    url ? element("img", { src: url, alt: "" }) : span("file", name.replace(/\.\w+$/, "")),
    count && span("count", String(count)),
  );
}

function creditOf(shelf, source) {
  const link = (href, text) => element("a", { href, rel: "noreferrer", target: "_blank" }, text);
  if (source.licence) return element("span", {}, link(source.source, "Photograph"), ", ", link(source.licence, "CC BY"));
  if (!source.isOwn) return element("span", {});
  const onclick = () => confirm(`Remove “${source.name}” and its conversations?`) && shelf.remove(source);
  const remark = source.isUnseen && "This browser cannot show the picture itself. ";
  return element("span", {}, remark, element("button", { className: "link", onclick }, "Remove"));
}

export function connectControls(shelf) {
  byId("model").onchange = ({ target }) => shelf.choose(shelf.current.source, target.value);
  byId("retry").onclick = () => shelf.current.doubt();
  byId("restart").onclick = () => shelf.startOver();
  byId("undo").onclick = () => {
    const { current } = shelf;
    const { problem, question } = current.undoable;
    if (problem && question && !current.state.draft) current.setDraft(question); // to be put right
    current.undo();
  };
  byId("look-for").onsubmit = (event) => {
    event.preventDefault();
    shelf.current.lookFor(byId("labels").value.split(",").map((label) => label.trim()).filter(Boolean));
  };
}
