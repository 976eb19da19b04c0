// What the explorer is about, and the gallery of worked examples.

import { button, html, markup } from "./dom.js";
import { toQuery, without } from "./store.js";

export function createLessons({ introduction, examples, view_options: viewOptions }, store) {
  const buttons = examples.map(({ title, settings }) => button(title, () => store.replace(settings)));
  const lesson = html("p", { class: "ex-lesson", "aria-live": "polite" });
  const paragraphs = introduction.map((text) => markup("p", {}, text));
  const element = html(
    "section",
    { class: "ex-lessons", "aria-label": "Introduction" },
    html("details", { open: true }, html("summary", {}, "What is this?"), html("div", {}, paragraphs)),
    html("div", { class: "ex-buttons", role: "group", "aria-label": "Examples" }, html("b", {}, "Examples"), buttons),
    lesson,
  );

  // A lesson stays while its network does, so that nothing moves when the patches are painted.
  function update() {
    const network = (settings) => toQuery(without(settings, [...viewOptions, "rows"]));
    const current = examples.findIndex(({ settings }) => network(settings) === network(store.settings));
    buttons.forEach((each, index) => (each.ariaPressed = index === current));
    if (lesson.dataset.example !== String(current)) lesson.innerHTML = examples[current]?.lesson ?? "";
    lesson.dataset.example = current;
  }

  return { element, update };
}
