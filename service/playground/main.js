// Choosing a scene and a view.

import { call } from "./api.js";
import { begin, inTurn, showEvidence } from "./ask.js";
import { BOARD } from "./board.js";
import { byId, element } from "./dom.js";
import { pictureScene } from "./scene.js";
import { showScene } from "./stage.js";
import { setScene } from "./words.js";

const images = new Map(); // the file behind each choice of picture
let picture = null; // the scene of the dialog
let pictureChoice = null;
let wantsBoard = false;

function show() {
  const view = location.hash === "#words" ? "words" : "ask";
  document.body.dataset.view = view;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#${view}` ? "page" : null;
    byId(`${link.hash.slice(1)}-view`).hidden = !link.ariaCurrent;
  }
  const onBoard = view === "words" && wantsBoard;
  for (const choice of document.querySelectorAll(".choice:has(img)")) {
    choice.ariaPressed = choice === (onBoard ? byId("board") : pictureChoice);
  }
  const scene = onBoard ? BOARD : picture;
  if (scene) showScene(scene, onBoard ? "Pieces" : "Detected objects");
  setScene(view === "words" ? scene : null);
  showEvidence();
}

/** If the server refuses the image, the scene and its dialog stay as they were. */
async function open(choice, image) {
  const form = new FormData();
  form.append("image", image);
  const { id, objects } = await call("POST", "v1/dialogs", form);
  [picture, pictureChoice] = [await pictureScene(URL.createObjectURL(image), objects), choice];
  images.set(choice, image);
  choice.firstChild.src = picture.url;
  choice.hidden = false;
  begin(picture, id);
}

function choose(choice, image = images.get(choice)) {
  inTurn(async () => {
    if (image && image !== images.get(pictureChoice)) await open(choice, image);
    wantsBoard = choice === byId("board");
    show();
  }, byId("scene-problem"));
}

function chooseFile([file]) {
  if (file) choose(byId("own"), file);
}

async function sampleChoice({ name, url }) {
  const thumbnail = element("img", { src: url, alt: `Sample: ${name.replaceAll("-", " ")}` });
  const choice = element("button", { className: "choice", onclick: () => choose(choice) }, thumbnail);
  images.set(choice, await (await fetch(url)).blob());
  return choice;
}

byId("board").firstChild.src = BOARD.url;
for (const choice of [byId("board"), byId("own")]) choice.onclick = () => choose(choice);
byId("upload").onclick = () => byId("file").click();
byId("file").onchange = ({ target }) => {
  chooseFile(target.files);
  target.value = ""; // so that the same file can be opened again
};
document.onpaste = ({ clipboardData }) => chooseFile(clipboardData.files);
for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dropping", type === "dragover");
    if (type === "drop") chooseFile(event.dataTransfer.files);
  });
}
window.onhashchange = show;

show();
inTurn(async () => {
  const { samples } = await call("GET", "v1/samples");
  byId("samples").append(...(await Promise.all(samples.map(sampleChoice))));
  byId("samples").firstChild?.click();
}, byId("scene-problem"));
