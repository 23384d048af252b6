// From the user's files to sources: {name, image, size} for a picture, and {name, scene, caption, model} for JSON.

import { readPicture } from "./picture.js";
import { Refusal } from "./problems.js";

const MOST_MEGABYTES = 48;
const FOR_THE_SERVER = /\.(hei[cf]|tiff?)$/i; // which it reads, though most browsers do not

/** One picture and one scene that come together belong together. */
export async function readFiles(files) {
  const sources = [];
  for (const file of files) sources.push({ name: file.name, ...(await readFile(file)) });
  const [picture, scene] = [sources.find(({ image }) => image), sources.find(({ scene }) => scene)];
  return sources.length === 2 && picture && scene ? [{ ...picture, ...scene }] : sources;
}

async function readFile(file) {
  const refusal = (cause) => new Refusal(`“${file.name}” ${cause}`);
  if (file.size > MOST_MEGABYTES * 2 ** 20) throw refusal(`is larger than ${MOST_MEGABYTES} MB`);
  const bytes = await file.arrayBuffer().catch(() => {
    throw refusal("is a folder, or cannot be read. Open a picture or a JSON scene");
  });
  if (!bytes.byteLength) throw refusal("is empty, or is a folder");
  const picture = await readPicture(bytes);
  if (picture) return picture;
  if (FOR_THE_SERVER.test(file.name)) return { image: new Blob([bytes]), isUnseen: true };

  const text = await textOf(file);
  if (!/\.json$/i.test(file.name) && !/^\s*[{[]/.test(text)) {
    throw refusal("is neither a picture that can be read (JPEG, PNG, WebP, HEIC) nor a JSON scene");
  }
  let content;
  try {
    content = JSON.parse(text);
  } catch ({ message }) {
    const place = message.match(/line \d+/)?.[0];
    throw refusal(`is not valid JSON${place ? `, at ${place}` : ""}. Look for a comment, NaN, or a stray comma or bracket`);
  }
  // A list of objects, a scene, or the body of POST /v1/dialogs.
  const body = content?.scene && !content.objects ? content : null;
  const scene = Array.isArray(content) ? { objects: content } : inLowerCase(body?.scene ?? content ?? {});
  if (!Array.isArray(scene.objects) || !scene.objects.every((object) => object?.constructor === Object)) {
    throw refusal(`is not a scene, which looks like {"objects": [{"label": "cup", "box": [10, 20, 90, 110]}]}`);
  }
  const textIn = (value) => (typeof value === "string" ? value : undefined);
  return { scene, caption: textIn(content.caption), model: textIn(body?.model) };
}

/** The server takes "Relations" too, and a correction has to find them. */
const inLowerCase = (scene) => Object.fromEntries(Object.entries(scene).map(([key, value]) => [key.toLowerCase(), value]));

/** Unlike `file.text()`, this heeds the byte order mark of UTF-16, which Windows' tools write. */
const textOf = (file) =>
  new Promise((resolve) => {
    const reader = Object.assign(new FileReader(), { onloadend: () => resolve(reader.result ?? "") });
    reader.readAsText(file);
  });
