// The patches, painted into rows and columns with a pointer or the keyboard.

import { button, help, html, onWidth } from "./dom.js";
import { graphOfPatches, gridOfPatches } from "./patches.js";

const STEPS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

// A painting for the address: its own shape, so that it can be scaled to another, and a bit for each patch.
function encodePainting(shape, mask) {
  const bytes = new Uint8Array(Math.ceil(mask.length / 8));
  mask.forEach((bit, patch) => (bytes[patch >> 3] |= bit << (7 - (patch % 8))));
  const text = btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
  return `${shape.join("x")}:${text.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "")}`;
}

export function createPainter({ terms }, store, beforeStroke) {
  let mask = new Uint8Array(0); // 1 for a row patch, and 0 for a column patch.
  let layout = null, patches = null, cursor = 0;
  let brush = null, pointer = null; // The side that a drag paints, and where the pointer was last.

  const canvas = html("canvas", {
    tabindex: 0,
    role: "application",
    "aria-label": "Patches. Arrow keys move, Space swaps a patch's side, Shift with an arrow paints.",
    onpointerdown: (event) => {
      const patch = patches?.at(...placeOf(event));
      if (event.button || patch == null) return;
      beforeStroke();
      canvas.setPointerCapture(event.pointerId);
      brush = 1 - mask[patch];
      pointer = placeOf(event);
      drag(event);
    },
    onpointermove: (event) => brush !== null && drag(event),
    onlostpointercapture: () => {
      brush = null;
      store.set({});
    },
    onkeydown: press,
    onfocus: draw,
    onblur: draw,
  });
  const spoken = html("span", { class: "ex-hidden", "aria-live": "polite" });
  const presets = html("div", { class: "ex-buttons", role: "group", "aria-label": "Presets" });
  const counts = ["row", "column"].map((side) => html("span", { class: `ex-key ex-${side}` }));
  const palette = html("div", { class: "ex-palette" }, html("p", { class: "ex-legend" }, counts, spoken), presets);
  const holder = html("div", { class: "ex-canvas" }, canvas, palette);
  const element = html(
    "section",
    { class: "ex-painter", "aria-label": "Partition" },
    html("h3", {}, "Patches", help("Rows and columns", terms.partition), html("small", {}, "click or drag to paint")),
    holder,
  );

  function placeOf({ clientX, clientY }) {
    const { left, top } = canvas.getBoundingClientRect();
    return [clientX - left, clientY - top];
  }

  // Paint a straight line from the pointer's last place, so that a fast drag leaves no gaps.
  function drag(event) {
    const crossed = patches.between(pointer, placeOf(event));
    pointer = placeOf(event);
    cursor = crossed.at(-1) ?? cursor;
    if (crossed.every((patch) => mask[patch] === brush)) return;
    for (const patch of crossed) mask[patch] = brush;
    commit(store.drag);
  }

  function press(event) {
    const side = mask[cursor];
    if (event.key === " " || event.key === "Enter") paint(1 - side);
    else if (event.key in STEPS) {
      const target = patches.step(cursor, ...STEPS[event.key]);
      if (target >= 0 && target < mask.length) cursor = target;
      paint(event.shiftKey ? side : mask[cursor]);
    } else return;
    event.preventDefault();
    event.stopPropagation();
    spoken.textContent = `Patch ${cursor}: ${mask[cursor] ? "row" : "column"}`;
  }

  function paint(side) {
    if (mask[cursor] === side) return draw();
    mask[cursor] = side;
    commit(store.set);
  }

  function repaint(rule) {
    mask = mask.map(rule);
    commit(store.set);
  }

  function commit(save) {
    save({ rows: encodePainting(layout.shape, mask) });
    draw();
  }

  function draw() {
    if (!layout) return;
    patches = (layout.drawing ? graphOfPatches : gridOfPatches)(layout, holder.clientWidth || 320);
    const scale = Math.max(devicePixelRatio, 1 / patches.cell);
    [canvas.width, canvas.height] = [Math.round(patches.width * scale), Math.round(patches.height * scale)];
    canvas.style.width = `${patches.width}px`;
    const pen = canvas.getContext("2d");
    pen.scale(scale, scale);
    patches.draw(pen, mask, canvas.matches(":focus-visible") ? cursor : null);
    const rows = mask.reduce((sum, bit) => sum + bit, 0);
    counts[0].textContent = `${rows} pick the row`;
    counts[1].textContent = `${mask.length - rows} pick the column`;
  }

  function show(next) {
    const [before, painted] = [layout, mask];
    layout = next;
    mask = new Uint8Array(layout.shape[0] * (layout.shape[1] ?? 1));
    for (const patch of layout.rows) mask[patch] = 1;
    cursor = Math.min(cursor, mask.length - 1);
    palette.style.flexBasis = layout.shape[1] ? "" : "100%";
    if (presets.dataset.names !== layout.presets.join()) {
      presets.dataset.names = layout.presets.join();
      presets.replaceChildren(
        ...layout.presets.map((name) => button(name, () => store.set({ rows: name }), { name })),
        button("random", () => repaint(() => Math.random() < 0.5)),
        button("swap", () => repaint((bit) => 1 - bit)),
        button("clear", () => repaint(() => 0)),
      );
    }
    for (const preset of presets.querySelectorAll("[name]")) preset.ariaPressed = preset.name === layout.preset;
    // A stroke has drawn itself already.
    const isDrawn = String(before?.shape) === String(layout.shape) && mask.every((bit, patch) => bit === painted[patch]);
    if (!isDrawn || before.drawing || layout.drawing) draw();
  }

  return { element, show, stop: onWidth(holder, draw) };
}
