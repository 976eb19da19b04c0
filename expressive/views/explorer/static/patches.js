// Where the patches lie on the canvas: in a grid, or on the vertices of a graph.
// Either finds the patch `at` a place, those `between` two places, and the one a `step` of an arrow key away.

const PAINT = ["#f0b446", "#0072b2"];
const INK = ["black", "white"];

// Fill the path that the pen has traced, and write the patch's number on it if there is room.
function fillPatch(pen, patch, side, [x, y], cell, isCursor) {
  pen.fillStyle = PAINT[side];
  pen.fill();
  if (isCursor) Object.assign(pen, { lineWidth: 2, strokeStyle: INK[side] }).stroke();
  if (cell < 20) return;
  const font = `${Math.min(14, cell / 2.1)}px sans-serif`;
  Object.assign(pen, { fillStyle: INK[side], font, textAlign: "center", textBaseline: "middle" });
  pen.fillText(patch, x, y);
}

function placesAlong([x0, y0], [x1, y1], steps) {
  return Array.from({ length: steps + 1 }, (_, step) => [x0 + ((x1 - x0) * step) / steps, y0 + ((y1 - y0) * step) / steps]);
}

// A sequence is wrapped into lines.
export function gridOfPatches({ shape }, room) {
  const size = shape[0] * (shape[1] ?? 1);
  const across = shape[1] ?? Math.min(size, Math.max(16, 2 ** Math.ceil(Math.log2(2 * size) / 2)));
  const down = Math.ceil(size / across);
  const cell = Math.min(48, room / across, Math.max(256 / down, 1));
  let side = cell; // Larger cells leave a wider gap.
  if (cell >= 6) side -= cell >= 20 ? 2 : 1;
  const nearest = (pixels, count) => Math.min(Math.max(Math.floor(pixels / cell), 0), count - 1);
  const cellAt = ([x, y]) => [nearest(x, across), nearest(y, down)];

  function between(...ends) {
    const [from, to] = ends.map(cellAt);
    const steps = Math.max(Math.abs(to[0] - from[0]), Math.abs(to[1] - from[1]), 1);
    const crossed = placesAlong(from, to, steps).map(([x, y]) => Math.round(y) * across + Math.round(x));
    return crossed.filter((patch) => patch < size);
  }

  function draw(pen, mask, cursor) {
    mask.forEach((isRow, patch) => {
      const [x, y] = [(patch % across) * cell, Math.floor(patch / across) * cell];
      pen.beginPath();
      pen.rect(x, y, side, side);
      fillPatch(pen, patch, isRow, [x + side / 2, y + side / 2], cell, patch === cursor);
    });
  }

  const at = (...place) => between(place, place)[0];
  const step = (patch, dx, dy) => patch + dx + dy * across;
  return { width: across * cell, height: down * cell, cell, at, between, draw, step };
}

// `places` lie in the unit square.
export function graphOfPatches({ drawing: { places, links } }, room) {
  const [width, height] = [Math.min(room, 420), 256];
  const cell = Math.min(26, Math.max(150 / Math.sqrt(places.length), 3));
  const centres = places.map(([x, y]) => [cell / 2 + x * (width - cell), cell / 2 + y * (height - cell)]);

  function at(x, y) {
    const distances = centres.map((centre) => Math.hypot(centre[0] - x, centre[1] - y));
    const nearest = distances.reduce((best, distance, patch) => (distance < distances[best] ? patch : best), 0);
    return distances[nearest] < Math.max(cell / 2, 8) ? nearest : undefined;
  }

  function between(from, to) {
    const steps = Math.ceil(Math.hypot(to[0] - from[0], to[1] - from[1]) / 4) || 1;
    return placesAlong(from, to, steps).map((place) => at(...place)).filter((patch) => patch !== undefined);
  }

  function draw(pen, mask, cursor) {
    pen.strokeStyle = "#8a94a1";
    pen.beginPath();
    for (const [from, to] of links) {
      pen.moveTo(...centres[from]);
      pen.lineTo(...centres[to]);
    }
    pen.stroke();
    mask.forEach((isRow, patch) => {
      pen.beginPath();
      pen.arc(...centres[patch], cell / 2 - 1, 0, 2 * Math.PI);
      fillPatch(pen, patch, isRow, centres[patch], cell, patch === cursor);
    });
  }

  return { width, height, cell, at, between, draw, step: (patch, dx, dy) => patch + dx + dy };
}
