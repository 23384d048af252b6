// A user's picture is drawn anew, and that drawing is both shown and sent. Browsers and the server read the same
// file differently, and boxes for another reading would lie on nothing.

const LONGEST_SIDE = 1600;
const MOST_LOSSLESS_PIXELS = 1e6;
const ORIENTATION_TAG = 0x0112;
// For the EXIF orientations 1 to 8, the canvas transform that sets a picture upright.
const UPRIGHT = [
  [1, 0, 0, 1], [-1, 0, 0, 1], [-1, 0, 0, -1], [1, 0, 0, -1], [0, 1, 1, 0], [0, 1, -1, 0], [0, -1, -1, 0], [0, -1, 1, 0],
];

/** {image, size}, where `size` is that of the upright original. Null if this browser cannot read it. */
export async function readPicture(bytes) {
  const orientation = takeWebpOrientation(bytes);
  const bitmap = await createImageBitmap(new Blob([bytes])).catch(() => null);
  return bitmap && drawPicture(bitmap, bitmap.width, bitmap.height, UPRIGHT[orientation - 1]).finally(() => bitmap.close());
}

export async function drawPicture(drawable, width, height, turn = UPRIGHT[0]) {
  const size = turn[0] ? { width, height } : { width: height, height: width };
  const scale = Math.min(LONGEST_SIDE / Math.max(width, height), 1);
  const canvas = new OffscreenCanvas(Math.ceil(scale * size.width), Math.ceil(scale * size.height));
  const context = Object.assign(canvas.getContext("2d"), { imageSmoothingQuality: "high" });
  context.setTransform(...turn, canvas.width / 2, canvas.height / 2);
  context.drawImage(drawable, (-scale * width) / 2, (-scale * height) / 2, scale * width, scale * height);
  const type = canvas.width * canvas.height > MOST_LOSSLESS_PIXELS ? "image/jpeg" : "image/png";
  return { image: await canvas.convertToBlob({ type, quality: 0.92 }), size };
}

/** Some browsers obey a WebP's orientation and some do not, so it is reset in `bytes`, and returned. */
function takeWebpOrientation(bytes) {
  const view = new DataView(bytes);
  const text = (at) => String.fromCharCode(...new Uint8Array(bytes, at, 4));
  try {
    if (text(8) !== "WEBP") return 1;
    let chunk = 12;
    while (text(chunk) !== "EXIF") chunk += 8 + 2 * Math.ceil(view.getUint32(chunk + 4, true) / 2);
    const tiff = chunk + (text(chunk + 8) === "Exif" ? 14 : 8);
    const isLittle = text(tiff).startsWith("II");
    const directory = tiff + view.getUint32(tiff + 4, isLittle);
    const entries = Array.from({ length: view.getUint16(directory, isLittle) }, (_, at) => directory + 2 + 12 * at);
    const entry = entries.find((at) => view.getUint16(at, isLittle) === ORIENTATION_TAG);
    if (!entry) return 1;
    const orientation = view.getUint16(entry + 8, isLittle);
    view.setUint16(entry + 8, 1, isLittle);
    return orientation;
  } catch {
    return 1; // the file ended with no such chunk
  }
}
