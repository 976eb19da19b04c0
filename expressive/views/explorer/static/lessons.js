// What the explorer is about, and the gallery of worked examples.

import { button, html, markup } from "./dom.js";
import { definitionsOf } from "./glossary.js";
import { toQuery, without } from "./store.js";

// The example whose network these settings describe, if any.
function exampleOf({ examples, view_options: viewOptions, lasting }, settings) {
  const network = (each) => toQuery(without(each, [...viewOptions, ...lasting, "rows"]));
  return examples.find((example) => network(example.settings) === network(settings));
}

// The setting `lesson` names the lesson on show. So it stays, and nothing moves, while its advice is followed.
export function withLesson(start, settings) {
  const example = exampleOf(start, settings);
  return example ? { lesson: example.settings.lesson, ...settings } : settings;
}

export function createLessons(start, store) {
  const { introduction, examples, glossary } = start;
  const buttons = examples.map(({ title, settings }) => button(title, () => store.open({ view: "tree", ...settings })));
  const lesson = html("p", { class: "ex-lesson", "aria-live": "polite" });
  const words = definitionsOf(glossary.filter(({ introduced }) => introduced));
  const element = html(
    "section",
    { class: "ex-lessons", "aria-label": "Introduction" },
    html("details", { open: true }, html("summary", {}, "What is this?"), markup("p", {}, introduction), words),
    html("div", { class: "ex-buttons", role: "group", "aria-label": "Examples" }, html("b", {}, "Examples"), buttons),
    lesson,
  );
  let shown = null;

  function update() {
    const current = exampleOf(start, store.settings);
    buttons.forEach((each, index) => (each.ariaPressed = examples[index] === current));
    const taught = examples.find(({ settings }) => settings.lesson === store.settings.lesson);
    if (taught !== shown) lesson.replaceChildren(...(taught ? [html("b", {}, `${taught.title}. `), markup("span", {}, taught.lesson)] : []));
    shown = taught;
  }

  return { element, update };
}
