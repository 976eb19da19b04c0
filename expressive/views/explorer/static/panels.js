// The kinds of panel. Each starts on an empty body, and returns what takes the parts of its answer.

import { button, html, markup, wrapFormulas } from "./dom.js";
import { treePanel } from "./tree.js";

// Answers side by side. Each part adds text to one card, or else below them all.
function cardsPanel({ body, store }) {
  const cards = html("div", { class: "ex-cards" });
  body.replaceChildren(cards);
  return ({ titles, current, column, text, actions = [] }) => {
    const card = (title, index) => html("article", { "aria-current": index === current && "true" }, html("h4", {}, title));
    if (titles) cards.replaceChildren(...titles.map(card));
    if (text) (cards.children[column] ?? body).append(markup("div", {}, text));
    if (!actions.length) return;
    const buttons = html("div", { class: "ex-buttons" }, actions.map((action) => actionButton(store, action)));
    if (titles) cards.before(buttons);
    else body.append(buttons);
  };
}

// An action makes some `changes`, or opens other `settings`.
// The second click of a double click would land on the next answer's button, so it does not count.
function actionButton(store, { label, description, changes, settings }) {
  const act = () => (settings ? store.open(settings) : store.set(changes));
  return button(label, (event) => event.detail < 2 && act(), { "aria-label": description });
}

function bottleneckPanel({ body, store }) {
  const verdict = html("p", { class: "ex-verdict" });
  const lines = html("tbody");
  return ({ heading, line, sentence, marked }) => {
    if (heading) {
      const head = html("tr", {}, ["Widen", "Channels", "Rank", "Effect", ""].map((text) => html("th", {}, text)));
      const table = html("table", {}, markup("caption", {}, heading), html("thead", {}, head), lines);
      body.replaceChildren(verdict, html("div", { class: "ex-scroll" }, table));
    } else if (line) {
      const cells = [line.step, line.rank, line.effect].map((cell) => markup("td", {}, cell));
      lines.append(html("tr", {}, html("th", {}, line.name), cells, html("td", {}, actionButton(store, line.action))));
    } else {
      verdict.innerHTML = sentence;
      for (const index of marked) lines.children[index].ariaCurrent = "true";
    }
  };
}

function figurePanel({ body }) {
  return ({ image, title, caption, formulas }) => {
    if (image) return body.replaceChildren(html("img", { src: image, alt: title }), markup("p", { class: "ex-note" }, caption));
    const math = markup("div", { class: "ex-math" }, formulas);
    body.append(html("details", { ontoggle: () => wrapFormulas(math) }, html("summary", {}, "The layers as formulas"), math));
  };
}

function pathPanel({ body, store }) {
  return ({ stops, limit, caption, caution, action }) => {
    const reading = html("div", { class: "ex-reading", "aria-live": "polite" });
    const bars = stops.map(({ inside, open, height }, index) => {
      const bar = html("span", { onclick: () => move(index) });
      if (inside || open) bar.className = inside ? "ex-boxed" : "ex-open";
      bar.style.setProperty("--height", `${100 * height}%`);
      return bar;
    });
    const line = limit && markup("p", { class: "ex-limit" }, limit.label);
    line?.style.setProperty("--height", `${100 * limit.height}%`);
    const oninput = () => move(Number(slider.value));
    const label = "From the easy weights to the hard ones";
    const slider = html("input", { type: "range", max: stops.length - 1, "aria-label": label, oninput });

    function move(chosen) {
      const { rank, meaning } = stops[chosen];
      bars.forEach((bar, index) => (bar.ariaCurrent = index === chosen));
      reading.replaceChildren(html("p", { class: "ex-value" }, "Rank ", markup("output", {}, rank)), markup("p", {}, meaning));
      Object.assign(slider, { value: chosen, ariaValueText: reading.textContent });
    }

    const end = (name, { rank }) => markup("span", {}, `${name}: rank ${rank}`);
    const ends = [end("Easy weights", stops[0]), end("Hard weights", stops.at(-1))];
    const parts = [reading, html("div", { class: "ex-bars" }, bars, line), slider, html("p", { class: "ex-ends" }, ends)];
    body.replaceChildren(...parts, markup("p", { class: "ex-note" }, caption));
    if (caution) body.prepend(html("p", { class: "ex-caution" }, markup("span", {}, caution), " ", actionButton(store, action)));
    move(0);
  };
}

export const PANELS = { tree: treePanel, cards: cardsPanel, bottleneck: bottleneckPanel, figure: figurePanel, path: pathPanel };
