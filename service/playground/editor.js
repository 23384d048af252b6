// Correcting what an object is.

import { byId, element } from "./dom.js";
import { describe, likeliest, measuredKeys, nameOf, wordedKeys } from "./scene.js";

const LONGEST_VALUE = 128;

const [dialog, form] = [byId("editor"), byId("editor").querySelector("form")];

export function edit(conversation, object) {
  const { attributes } = conversation.model;
  const known = new Map([["label", conversation.state.scene.labels], ...Object.entries(attributes)]);
  const own = [...wordedKeys(object), ...Object.keys(attributes).filter((key) => key in object)];
  const keys = [...new Set([...("label" in object || !own.length ? ["label"] : []), ...own, ...measuredKeys(object)])];
  const fields = keys.map((key, at) => field(key, likeliest(object[key]), known.get(key) ?? [], `values-${at}`));
  byId("editor-title").textContent = `Correct the ${nameOf(object)}`;
  byId("fields").replaceChildren(...fields);

  form.onsubmit = () => {
    const given = fields.map((label, at) => [keys[at], valueOf(label.control)]);
    const changed = given.filter(([key, value]) => (value ?? "") !== likeliest(object[key]));
    if (changed.length) conversation.correct(object.id, Object.fromEntries(changed), noteOn(object, changed));
  };
  byId("not-there").onclick = () => {
    conversation.correct(object.id, null, `The ${nameOf(object)} is taken out of the scene.`);
    dialog.close();
  };
  dialog.showModal();
  form.querySelector("input").select();
}

function field(name, value, suggestions, id) {
  if (typeof value === "boolean") return element("label", {}, name, element("input", { type: "checkbox", checked: value }));
  if (typeof value === "number") return element("label", {}, name, element("input", { type: "number", step: "any", value }));
  const input = element("input", { value, maxLength: LONGEST_VALUE, autocomplete: "off" });
  if (name === "label") Object.assign(input, { required: true, pattern: ".*\\S.*" });
  input.setAttribute("list", id);
  const options = suggestions.map((value) => element("option", { value }));
  return element("label", {}, name, input, element("datalist", { id }, ...options));
}

/** An empty field makes its attribute unknown. */
function valueOf({ type, checked, value, valueAsNumber }) {
  if (type === "checkbox") return checked;
  return value.trim() ? (type === "number" ? valueAsNumber : value.trim()) : null;
}

function noteOn(object, changed) {
  const news = changed.map(([key, value]) => `${key}: ${value ?? "unknown"}`);
  return `The ${describe(object) || nameOf(object)} now has ${news.join("; ")}.`;
}

byId("editor-cancel").onclick = () => dialog.close();
