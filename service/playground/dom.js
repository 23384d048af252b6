// All text reaches the page as text nodes, so nothing that a user types can become markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

/** Without text it is hidden. */
export const span = (className, text) => element("span", { className }, text);

export const percent = (share) => `${Math.round(100 * share)}%`;

/** Setting the same text again would have a screen reader repeat it. */
export function setText(node, text) {
  if (node.textContent !== (text || "")) node.textContent = text || "";
}

const madeFrom = new WeakMap();

/** Gives a group a child for each item. An unchanged item keeps its child, and the keyboard keeps its place. */
export function refill(group, items, make) {
  const place = [...group.children].findIndex((child) => child.contains(document.activeElement));
  const spare = new Map([...group.children].map((child) => [madeFrom.get(child), child]));
  const children = items.map((item, at) => {
    const content = JSON.stringify([at, item]);
    const child = spare.get(content) ?? make(item);
    spare.delete(content);
    madeFrom.set(child, content);
    return child;
  });
  for (const child of spare.values()) child.remove();
  children.forEach((child, at) => child.isConnected || group.insertBefore(child, group.children[at] ?? null));
  if (place >= 0 && !group.contains(document.activeElement)) {
    const heir = children[place] ?? children.at(-1);
    (heir?.querySelector("button") ?? heir)?.focus();
  }
}
