// The explorer. Only `host` knows where it runs: it can `send` to Python, `listen` to it, and `keep` settings.
// Each part has an `element`. It reads the settings from the store, and asks Python through a lane of link.js.

import { createControls } from "./controls.js";
import { help, html, markup, note } from "./dom.js";
import { createExports } from "./exports.js";
import { createKey } from "./glossary.js";
import { createLessons } from "./lessons.js";
import { createLane } from "./link.js";
import { createPainter } from "./painter.js";
import { createStore, toQuery, without } from "./store.js";
import { createTabs } from "./tabs.js";
import { createToolbar } from "./toolbar.js";

const HEAD_START_MS = 300; // The panel waits so long for the first bracket, which then has the processor to itself.

// The proved bracket on the rank, with its quantifier and reasons.
function createBracket({ terms, glossary }, status) {
  const answer = html("div", { class: "ex-answer", "aria-live": "polite" });
  const proved = html("small", {}, "proved", help("Proved", terms.proved));
  const heading = html("h3", {}, "Rank of the table of scores", help("Rank", terms.rank), proved);
  const key = createKey(glossary);
  const element = html("section", { class: "ex-bracket", "aria-label": "Rank" }, heading, answer, key.element, status);

  function show({ lower, upper, final, value, quantifier, reasons }) {
    const output = markup("output", { "data-lower": lower, "data-upper": upper, "data-final": final }, value);
    const weights = html("span", {}, quantifier, help("Which weights", terms.quantifier));
    answer.replaceChildren(html("p", { class: "ex-value" }, output, " ", weights), markup("div", {}, reasons));
    key.explain(answer.lastChild);
    if (final === "true") answer.style.minHeight = "";
  }

  // The height is kept, so that nothing jumps between two answers.
  function clear(content = "") {
    answer.style.minHeight = `${answer.offsetHeight}px`;
    answer.replaceChildren(typeof content === "string" ? note(content) : content);
  }

  return { element, show, clear };
}

export function mount(root, host, start, first) {
  const store = createStore(first, start.lasting, update, host.keep);
  const lane = createLane(host, "rank");
  const title = html("h2", {}, "Starting…");
  const caution = html("p", { class: "ex-caution" });
  const toolbar = createToolbar(host, store);
  const lessons = createLessons(start, store);
  const controls = createControls(start, store);
  const painter = createPainter(start, store, holdHeight);
  const bracket = createBracket(start, lane.element);
  const tabs = createTabs(host, start, store, (commands) => exports.showCommands(commands));
  const exports = createExports(host, store, tabs);

  const heading = html("header", {}, title, caution);
  const sections = [controls, painter, bracket, tabs, exports].map((part) => part.element);
  const grid = html("div", { class: "ex-grid" }, heading, sections);
  // The attributes keep Jupyter's shortcuts and MathJax out of the explorer.
  const attributes = { class: "expressive-explorer tex2jax_ignore mathjax_ignore", "data-lm-suppress-shortcuts": true };
  let ranked = null; // The settings that the rank was last asked for.
  let valid = false; // Whether they are known to make a network.
  let headStart = null;
  let heldFor = null; // The settings, but for the painting, for which the page's height is held.

  // A page that got shorter would scroll, and move the patches away under the pointer.
  function holdHeight() {
    grid.style.minHeight = `${grid.getBoundingClientRect().height}px`;
    heldFor = toQuery(without(store.settings, ["rows"]));
  }

  // No answer outlives the settings that it is about.
  function update() {
    const settings = without(store.settings, start.view_options);
    if (toQuery(settings) !== ranked) {
      ranked = null;
      valid = false;
      clearTimeout(headStart);
      lane.drop();
      bracket.clear();
    }
    if (toQuery(without(store.settings, ["rows"])) !== heldFor) grid.style.minHeight = "";
    caution.textContent = settings.caution ?? "";
    for (const part of [toolbar, lessons, controls, exports]) part.update();
    tabs.update(valid);
    if (ranked === null && !store.typing) askRank(settings);
  }

  function askRank(settings) {
    ranked = toQuery(settings);
    const receive = (part) => (part.layout ? showLayout(part.layout) : showRank(part.rank));
    lane.ask({ ask: "rank", settings }, { receive, refuse });
  }

  function showLayout(layout) {
    valid = true;
    title.textContent = layout.headline;
    title.style.minHeight = "";
    controls.show(layout);
    painter.show(layout);
    headStart = setTimeout(() => tabs.update(valid), HEAD_START_MS);
  }

  function showRank(rank) {
    bracket.show(rank);
    tabs.update(valid);
  }

  function refuse(message, keys) {
    if (valid) return bracket.clear(markup("p", { class: "ex-problem" }, message));
    title.style.minHeight = `${title.getBoundingClientRect().height}px`; // So the form below does not move.
    title.textContent = "These settings make no network";
    controls.complain(message, keys);
    bracket.clear("There is no answer until the settings are mended.");
  }

  root.replaceChildren(html("div", attributes, toolbar.element, lessons.element, grid));
  toolbar.restoreTheme();
  update();
  return { store, stop: () => [painter, tabs].forEach((part) => part.stop()) };
}
