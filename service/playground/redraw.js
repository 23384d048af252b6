// The page is drawn from its state, all at once, so no answer or message can outlast what it came from.

let draw = () => {};
let isDue = false;

export const drawWith = (drawing) => (draw = drawing);

export function redraw() {
  if (isDue) return;
  isDue = true;
  queueMicrotask(() => {
    isDue = false;
    draw();
  });
}
