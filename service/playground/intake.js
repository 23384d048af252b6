// The ways in for a user's own scene: the file picker, dropping, pasting and the camera.

import { takePicture } from "./camera.js";
import { byId, setText } from "./dom.js";
import { readFiles } from "./files.js";
import { reasonOf } from "./problems.js";
import { redraw } from "./redraw.js";

let problem = null;
let isOpening = false;

export function drawIntake() {
  setText(byId("file-problem"), problem);
  byId("open").ariaBusy = byId("take").disabled = isOpening;
}

/** `onSources` gets what the user brings. */
export function acceptSources(onSources) {
  async function open(reading) {
    [problem, isOpening] = [null, true];
    redraw();
    await reading.then(onSources, (error) => (problem = reasonOf(error))).finally(() => (isOpening = false));
    redraw();
  }
  const openFiles = (files) => files.length && open(readFiles([...files]));

  byId("take").onclick = () => open(takePicture().then((source) => (source ? [source] : [])));
  byId("open").onclick = () => byId("file").click();
  byId("file").onchange = ({ target }) => {
    openFiles(target.files);
    target.value = ""; // so that the same file can be opened again
  };
  document.onpaste = ({ clipboardData: { files, types }, target }) => {
    const isTyping = target.matches("input") && types.includes("text/plain"); // copied text may come with its picture
    if (!isTyping) openFiles(files);
  };
  document.ondragover = document.ondragleave = document.ondrop = (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dropping", event.type === "dragover");
    if (event.type === "drop") openFiles(event.dataTransfer.files);
  };
}

// A file's problem is over once the user has gone on to something else.
for (const type of ["click", "input"]) {
  document.addEventListener(type, ({ target }) => {
    if (!problem || !target.closest("button, input, select") || target === byId("file")) return;
    problem = null;
    redraw();
  });
}
