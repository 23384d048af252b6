// A Pentomino board for the German resolver: four grids of 3 x 3 fields, drawn as one image.

const [WIDTH, HEIGHT, FIELDS, SQUARE] = [480, 320, 6, 11];
const [FIELD_WIDTH, FIELD_HEIGHT] = [WIDTH / FIELDS, HEIGHT / FIELDS];

const SHAPES = {
  F: ".## ##. .#.", I: "#####", L: "...# ####", N: "##.. .###", P: "## ## #.", T: "### .#. .#.",
  U: "#.# ###", V: "#.. #.. ###", W: "#.. ##. .##", X: ".#. ### .#.", Y: ".#.. ####", Z: "##. .#. .##",
};
const PAINT = {
  red: "#e5383b", green: "#2fb344", blue: "#2456e0", cyan: "#2fd0e6",
  yellow: "#f7cf1d", magenta: "#e044c8", gray: "#8b909a",
};
// Colour, shape, column, row.
const PIECES = [
  ["red", "X", 0, 0], ["blue", "U", 2, 0], ["yellow", "W", 1, 1], ["gray", "I", 0, 2],
  ["green", "T", 4, 0], ["magenta", "Z", 3, 1], ["red", "L", 5, 1], ["cyan", "P", 4, 2],
  ["green", "V", 1, 3], ["magenta", "F", 0, 4], ["blue", "X", 2, 5],
  ["yellow", "T", 3, 3], ["gray", "N", 5, 3], ["cyan", "Y", 3, 5], ["red", "U", 5, 5],
];

const rectangle = (x, y, width, height, look) => `<rect x="${x}" y="${y}" width="${width}" height="${height}" ${look}/>`;

function piece([color, shape, column, row], index) {
  const lines = SHAPES[shape].split(" ");
  const [width, height] = [SQUARE * lines[0].length, SQUARE * lines.length];
  const [left, top] = [(column + 0.5) * FIELD_WIDTH - width / 2, (row + 0.5) * FIELD_HEIGHT - height / 2];
  const look = `fill="${PAINT[color]}" stroke="#0003" stroke-width=".7"`;
  const squares = lines.flatMap((line, down) =>
    [...line.matchAll("#")].map((at) => rectangle(left + SQUARE * at.index, top + SQUARE * down, SQUARE, SQUARE, look)),
  );
  const place = { x: (column + 0.5) / FIELDS, y: (row + 0.5) / FIELDS };
  const box = [left - 3, top - 3, left + width + 3, top + height + 3].map(Math.round);
  return { object: { id: String(index), ...place, color, shape, box }, drawing: squares.join("") };
}

const pieces = PIECES.map(piece);
const grids = [0, 1, 2, 3].map((at) =>
  rectangle((at % 2) * (WIDTH / 2) + 2, (at >> 1) * (HEIGHT / 2) + 2, WIDTH / 2 - 4, HEIGHT / 2 - 4, 'rx="6" fill="#fbfaf7"'),
);
const drawing = `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${HEIGHT}" viewBox="0 0 ${WIDTH} ${HEIGHT}">
  ${rectangle(0, 0, WIDTH, HEIGHT, 'fill="#d8d5cc"')}${grids.join("")}${pieces.map((it) => it.drawing).join("")}</svg>`;

export const BOARD = {
  key: "board",
  name: "Pentomino, in German",
  url: URL.createObjectURL(new Blob([drawing], { type: "image/svg+xml" })),
  size: { width: WIDTH, height: HEIGHT },
  scene: { objects: pieces.map((it) => it.object) },
  model: "pento-de",
};
