// All text reaches the page as text nodes, so nothing that a user types can become markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

export const span = (className, text) => element("span", { className }, text);

export const percent = (share) => `${Math.round(100 * share)}%`;

export const sentence = (text) => text.replace(/^./, (first) => first.toUpperCase()).replace(/[^.?!]$/, "$&.");

export const unknownWords = (words) =>
  words.length ? `The model does not know ${words.map((word) => `“${word}”`).join(", ")}.` : "";

/** Replaces a group's children. A keyboard user who was on one of them stays in the same place. */
export function refill(group, children) {
  const place = [...group.children].indexOf(document.activeElement);
  group.replaceChildren(...children);
  if (place >= 0) children.at(Math.min(place, children.length - 1))?.focus();
}
