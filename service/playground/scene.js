// A scene, as the views share it: {url, width, height, objects, resolver, language}.

const NOT_ATTRIBUTES = new Set(["id", "x", "y", "box"]);

/** The scene of an image whose objects the server has detected. */
export async function pictureScene(url, objects) {
  const image = Object.assign(new Image(), { src: url });
  await image.decode().catch(() => {
    throw new Error("This browser cannot show that image. Save it as PNG or JPEG.");
  });
  return { url, width: image.width, height: image.height, objects, resolver: "clevr-en", language: "en-US" };
}

/** An unsure detector gives a distribution in place of a value. */
export function likeliest(value) {
  if (value === null || typeof value !== "object") return value;
  return Object.keys(value).reduce((best, next) => (value[next] > value[best] ? next : best));
}

/** Such as "large red metal cube". */
export function describe(object, attributes = Object.keys(object).filter((key) => !NOT_ATTRIBUTES.has(key))) {
  return attributes.map((name) => likeliest(object[name])).filter(Boolean).join(" ");
}
