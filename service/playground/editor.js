// Correcting what an object is.

import { byId, element } from "./dom.js";
import { describe, likeliest, nameOf, wordedKeys } from "./scene.js";

const LONGEST_VALUE = 128;

const [dialog, form] = [byId("editor"), byId("editor").querySelector("form")];

export function edit(conversation, object) {
  const { attributes } = conversation.model;
  const known = new Map([["label", conversation.state.scene.labels], ...Object.entries(attributes)]);
  const own = [...new Set([...wordedKeys(object), ...Object.keys(attributes).filter((key) => key in object)])];
  const keys = own.includes("label") || !own.length ? ["label", ...own.filter((key) => key !== "label")] : own;
  const fields = keys.map((key, at) => field(key, likeliest(object[key]), known.get(key) ?? [], `values-${at}`));
  byId("editor-title").textContent = `Correct the ${nameOf(object)}`;
  byId("fields").replaceChildren(...fields);

  form.onsubmit = () => {
    const given = fields.map((label, at) => [keys[at], label.querySelector("input").value.trim() || null]);
    const changed = given.filter(([key, value]) => (value ?? "") !== String(likeliest(object[key])));
    const values = Object.fromEntries(changed);
    const note = `The ${describe(object)} is now “${describe({ ...object, ...values })}”.`;
    if (changed.length) conversation.correct(object.id, values, note);
  };
  byId("not-there").onclick = () => {
    conversation.correct(object.id, null, `The ${nameOf(object)} is taken out of the scene.`);
    dialog.close();
  };
  dialog.showModal();
  form.querySelector("input").select();
}

function field(name, value, suggestions, id) {
  const input = element("input", { value, maxLength: LONGEST_VALUE, autocomplete: "off" });
  if (name === "label") Object.assign(input, { required: true, pattern: ".*\\S.*" });
  input.setAttribute("list", id);
  const options = suggestions.map((value) => element("option", { value }));
  return element("label", {}, name, input, element("datalist", { id }, ...options));
}

byId("editor-cancel").onclick = () => dialog.close();
