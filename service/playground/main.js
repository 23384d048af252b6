// Starts the page, and draws it.

import { drawComposer, isComposing } from "./composer.js";
import { connectControls, drawControls } from "./controls.js";
import { byId, setText } from "./dom.js";
import { acceptSources, drawIntake } from "./intake.js";
import { reasonOf } from "./problems.js";
import { drawWith, redraw } from "./redraw.js";
import { currentTrouble } from "./retry.js";
import { Shelf } from "./shelf.js";
import { drawStage } from "./stage.js";
import { hasUnsaved } from "./storage.js";
import { drawTranscript } from "./transcript.js";

const UNSAVED = "This browser refuses to keep your scenes and conversations, so a reload would lose them.";

let shelf = null;
let startProblem = null;

drawWith(() => {
  const trouble = currentTrouble();
  setText(byId("trouble"), startProblem ?? (trouble ? `${trouble} Trying again…` : hasUnsaved() && UNSAVED));
  if (!shelf) return;
  drawControls(shelf);
  drawIntake();
  const preview = drawComposer(shelf.current);
  const selected = drawTranscript(shelf.current, isComposing());
  drawStage(shelf.current, selected ?? preview);
});

try {
  shelf = await Shelf.load();
  connectControls(shelf);
  acceptSources((sources) => shelf.add(sources));
  window.onfocus = document.onvisibilitychange = () => document.hidden || shelf.current.problem || shelf.current.resume();
  window.onbeforeunload = (event) => void (hasUnsaved() && event.preventDefault());
  byId("controls").disabled = false;
} catch (error) {
  startProblem = reasonOf(error);
}
redraw();
