// Taking a picture.

import { byId } from "./dom.js";
import { drawPicture } from "./picture.js";
import { Refusal } from "./problems.js";

const PROBLEMS = {
  NotAllowedError: "the browser may not use the camera. Allow it in this site's settings",
  NotFoundError: "no camera was found",
};

const [dialog, video] = [byId("camera"), byId("camera").querySelector("video")];

/** A source, or null if the user thinks better of it. The camera is on only while its dialog is open. */
export async function takePicture() {
  if (!navigator.mediaDevices) throw new Refusal("a page may use the camera only over HTTPS or on localhost");
  const wish = { video: { facingMode: "environment", width: { ideal: 1280 } } };
  const camera = await navigator.mediaDevices.getUserMedia(wish).catch(({ name }) => {
    throw new Refusal(PROBLEMS[name] ?? "the camera did not start. Another program may be using it");
  });
  let picture = null;
  byId("shutter").disabled = true;
  byId("shutter").onclick = () => (picture = drawPicture(video, video.videoWidth, video.videoHeight));
  video.onplaying = () => (byId("shutter").disabled = false);
  video.srcObject = camera;
  dialog.showModal();
  await new Promise((resolve) => dialog.addEventListener("close", resolve, { once: true }));
  for (const track of camera.getTracks()) track.stop();
  return picture && { name: `Picture of ${new Date().toLocaleString()}`, ...(await picture) };
}
