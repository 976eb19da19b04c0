// The decomposition tree, as Python laid it out, and the formula of the selected node.

import { button, html, markup, note, svg, wrapFormulas } from "./dom.js";

const MARGIN = { left: 62, right: 8, top: 20, bottom: 40 };

// Where each arrow key leads: up to the parent, down to the first child, or along the level.
function neighbours({ items, edges }, index) {
  const beside = (other) => (items[other]?.y === items[index].y ? other : undefined);
  return {
    ArrowUp: edges.find(({ child }) => child === index)?.parent,
    ArrowDown: edges.find(({ parent }) => parent === index)?.child,
    ArrowLeft: beside(index - 1),
    ArrowRight: beside(index + 1),
  };
}

function nodeShape({ kind, share, label, cut, cuts_inside: inside }, radius) {
  const fontSize = (content) => Math.min(11, (3 * radius) / String(content).length);
  const text = (content, y, name) => svg("text", { y, class: name, "font-size": fontSize(content) }, content);
  const box = (x, y, width, height, name) => svg("rect", { x, y, width, height, class: name });
  const ring = cut && svg("circle", { r: radius + (kind === "patch" ? 6 : 4), class: "ex-cut" });
  if (kind === "patch") {
    const side = share ? "row" : "column";
    return [ring, box(-radius, -radius, 2 * radius, 2 * radius, `ex-shape ex-${side}`), text(label, 0, `ex-on-${side}`)];
  }
  const circle = [ring, svg("circle", { r: radius, class: "ex-shape" }), text(label, 0)];
  if (kind === "pool") return circle;
  return [
    svg("path", { d: `M0 0L${radius} ${radius + 12}H${-radius}Z`, class: "ex-fold" }),
    box(-radius, radius + 12, 2 * radius, 6, "ex-column"),
    box(-radius, radius + 12, 2 * radius * share, 6, "ex-row"),
    inside > 0 && text(inside, radius + 27, "ex-inside"),
    ...circle,
  ];
}

function drawTree(tree, width, choose, open) {
  const rise = Math.min(64, 300 / Math.max(tree.levels.length - 1, 1));
  const height = MARGIN.top + rise * (tree.levels.length - 1) + MARGIN.bottom + (tree.folded ? 6 : 0);
  const step = (width - MARGIN.left - MARGIN.right) / tree.columns;
  const radius = Math.min(13, step / 2 - 3);
  const place = ({ x, y }) => [MARGIN.left + (x + 0.5) * step, MARGIN.top + y * rise];
  const edges = tree.edges.map(({ parent, child, paths }) => {
    const [[x1, y1], [x2, y2]] = [place(tree.items[parent]), place(tree.items[child])];
    const line = svg("line", { x1, y1, x2, y2, class: paths ? "ex-path" : "ex-edge" });
    const hasRoom = Math.abs(x1 - x2) + step > 50;
    return { line, load: paths && hasRoom && svg("text", { x: (x1 + x2) / 2, y: (y1 + y2) / 2, class: "ex-load" }, paths) };
  });
  const nodes = tree.items.map((item, index) => {
    const attributes = {
      transform: `translate(${place(item)})`,
      class: "ex-node",
      role: "button",
      tabindex: index ? -1 : 0,
      "aria-label": item.title,
      "data-site": item.site,
      onfocus: () => pick(index),
      ondblclick: () => item.kind === "folded" && open(item.focus),
      onkeydown: (event) => press(event, item, neighbours(tree, index)),
    };
    return svg("g", attributes, svg("title", {}, item.title), nodeShape(item, radius));
  });

  function press(event, item, moves) {
    if (event.key in moves) nodes[moves[event.key]]?.focus();
    else if (event.key === "Enter" && item.kind === "folded") open(item.focus);
    else return;
    event.preventDefault();
    event.stopPropagation();
  }

  function pick(chosen) {
    nodes.forEach((node, index) => {
      node.setAttribute("tabindex", index === chosen ? 0 : -1);
      node.setAttribute("aria-pressed", index === chosen);
    });
    choose(tree.items[chosen]);
  }

  const levels = tree.levels.map((name, y) => svg("text", { x: 0, y: place({ x: 0, y })[1], class: "ex-level" }, name));
  const attributes = { viewBox: `0 0 ${width} ${height}`, class: "ex-tree", role: "group", "aria-label": "Decomposition tree" };
  return svg("svg", attributes, levels, edges.map(({ line }) => line), edges.map(({ load }) => load), nodes);
}

export function treePanel({ body, store, focusNext, askFormula }) {
  // The folded nodes that were opened, from the top down.
  const trail = store.settings.trail?.split("_") ?? [];
  const formula = html("div", { class: "ex-formula", "aria-live": "polite" });

  function go(next) {
    focusNext(".ex-node");
    store.set({ trail: next.join("_") });
  }

  const unfold = (focus) => go([...trail, focus]);

  function choose(item) {
    const opener = item.kind === "folded" && button("Unfold", () => unfold(item.focus));
    const math = html("div", { class: "ex-math", tabindex: 0 });
    const symbols = note("");
    const close = button("Close", invite, { "aria-label": "Close the formula" });
    formula.replaceChildren(html("p", {}, close, html("b", {}, item.title), " ", opener), math, symbols);
    formula.classList.add("ex-chosen");
    askFormula(item.site, math, ({ mathml, text, key }) => {
      math.setAttribute("aria-label", text);
      math.innerHTML = mathml; // Written by the symbolic printer, which escapes all text.
      symbols.innerHTML = key;
      wrapFormulas(math);
      // The formula sticks to the bottom of the window, where it must not cover its own node.
      const node = body.querySelector(".ex-node[aria-pressed=true]");
      if (!node) return;
      node.style.scrollMarginBottom = `${formula.offsetHeight + 16}px`;
      node.scrollIntoView({ block: "nearest" });
    });
  }

  function invite() {
    const folded = body.querySelector(".ex-node .ex-fold");
    formula.classList.remove("ex-chosen");
    body.querySelector(".ex-node[aria-pressed=true]")?.setAttribute("aria-pressed", false);
    formula.replaceChildren(note(`Select a node to see its formula.${folded ? " Double-click or Enter unfolds." : ""}`));
  }

  return ({ tree, caption }) => {
    const drawing = drawTree(tree, body.clientWidth || 600, choose, unfold);
    const loads = drawing.querySelector(".ex-load") ? ", with how many values each carries" : "";
    const keys = [
      tree.has_cut && ["ex-cut", "the cheapest cut"],
      tree.edges.some(({ paths }) => paths) && ["ex-path", `witness's paths${loads}`],
      ["ex-ring", "a node, with its channels"],
      tree.folded && ["ex-fold", "folded: its share of rows, and the cut nodes inside"],
    ];
    const legend = keys.filter(Boolean).map(([name, text]) => html("span", { class: `ex-key ${name}` }, text));
    body.replaceChildren(drawing, html("p", { class: "ex-legend" }, legend), markup("p", { class: "ex-note" }, caption), formula);
    invite();
    const waysBack = [button("Fold", () => go(trail.slice(0, -1))), button("Whole tree", () => go([]))];
    if (trail.length) body.prepend(html("div", { class: "ex-buttons" }, waysBack));
  };
}
