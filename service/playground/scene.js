// Naming, placing and correcting the objects of a scene.

const MARKER = 0.09; // the side of an object that has no size, as a share of the scene
const MARGIN = 0.08;
const NOUN_KEYS = ["label", "kind", "type", "object", "item", "category", "class", "name", "shape"]; // as the server's;
const NO_ATTRIBUTES = ["id", "score", "x", "y"];

const isWorded = (value) => typeof value === "string" || value?.constructor === Object;

export const isDoubtful = ({ score }) => (score ?? 1) < 0.5;

/** The keys that say in words what an object is, with its noun last. */
export function wordedKeys(object) {
  const keys = Object.keys(object).filter((key) => isWorded(object[key]) && !NO_ATTRIBUTES.includes(key));
  const noun = NOUN_KEYS.find((key) => keys.includes(key));
  return noun ? [...keys.filter((key) => key !== noun), noun] : keys;
}

/** The keys of its numbers and truth values. */
export const measuredKeys = (object) =>
  Object.keys(object).filter((key) => ["number", "boolean"].includes(typeof object[key]) && !NO_ATTRIBUTES.includes(key));

/** An unsure detector gives a distribution in place of a value. */
export function likeliest(value) {
  if (value?.constructor !== Object) return value ?? "";
  return Object.keys(value).reduce((best, next) => (value[next] > value[best] ? next : best));
}

/** Such as "large red metal cube". A mere guess at an attribute is left out. */
export function describe(object, keys = wordedKeys(object)) {
  const isGuess = (key) => key !== "label" && object[key]?.[likeliest(object[key])] < 0.5;
  return keys.filter((key) => !isGuess(key)).map((key) => likeliest(object[key])).filter(Boolean).join(" ");
}

export const nameOf = (object) => likeliest(object.label) || describe(object) || `object ${object.id}`;

/** Null `values` remove the object. Whoever corrects one has seen that it is there. */
export function corrected(scene, { id, values }) {
  const change = (object) => (values ? [{ ...object, ...values, ...("score" in object && { score: 1 }) }] : []);
  return {
    ...scene,
    objects: scene.objects.flatMap((object) => (object.id === id ? change(object) : [object])),
    relations: scene.relations?.filter(([one, , other]) => values || (String(one) !== id && String(other) !== id)),
  };
}

/** {ratio, boxes}, with each box in shares of the stage. Objects without boxes are seen from above. */
export function layOut({ objects, width, height }, picture) {
  const around = (x, y, across, down) => [x - across / 2, y - down / 2, x + across / 2, y + down / 2];
  if (objects.every(({ box }) => box)) {
    const [across, down] = [width ?? picture?.width, height ?? picture?.height];
    const boxes = objects.map(({ box }) => box);
    return across && down ? framed(boxes, [0, 0, across, down]) : fitted(boxes);
  }
  if (objects.every(({ position }) => position)) {
    const [left, top, right, bottom] = bounds(objects.map(({ position: [x, y] }) => [x, y, x, y]));
    const side = MARKER * (Math.max(right - left, bottom - top) || 1);
    return fitted(objects.map(({ position: [x, y], extent = [side, side] }) => around(x, -y, ...extent)));
  }
  return framed(objects.map(({ x, y }) => around(1.5 * x, y, MARKER, MARKER)), [0, 0, 1.5, 1]);
}

const bounds = (boxes) => [Math.min, Math.min, Math.max, Math.max].map((most, at) => most(...boxes.map((box) => box[at])));

function fitted(boxes) {
  const [left, top, right, bottom] = boxes.length ? bounds(boxes) : [0, 0, 0, 0];
  const reach = (0.5 + MARGIN) * (Math.max((right - left) / 1.5, bottom - top) || 1);
  const [x, y] = [(left + right) / 2, (top + bottom) / 2];
  return framed(boxes, [x - 1.5 * reach, y - reach, x + 1.5 * reach, y + reach]);
}

function framed(boxes, [left, top, right, bottom]) {
  const share = (value, at) => (at % 2 ? (value - top) / (bottom - top) : (value - left) / (right - left));
  const within = (value, at) => Math.min(Math.max(share(value, at), 0), 1);
  return { ratio: (right - left) / (bottom - top), boxes: boxes.map((box) => box.map(within)) };
}
