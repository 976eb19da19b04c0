// The tabs, and the one panel that shows the chosen view.

import { createField } from "./controls.js";
import { LEAST_RESIZE, button, html, onWidth } from "./dom.js";
import { createKey } from "./glossary.js";
import { createLane } from "./link.js";
import { PANELS } from "./panels.js";
import { toQuery } from "./store.js";

export function createTabs(host, { views, glossary }, store, showCommands) {
  const [lane, formulaLane] = [createLane(host, "panel"), createLane(host, "formula")];
  const about = html("p", { class: "ex-note" });
  const options = html("div", { class: "ex-options" });
  const body = html("div", { class: "ex-body" });
  const tabs = views.map(({ name, title }) => button(title, () => store.set({ view: name }), { role: "tab", name, onkeydown: press }));
  const key = createKey(glossary);
  const panel = html("div", { role: "tabpanel" }, about, options, lane.element, body, key.element);
  const element = html("section", { class: "ex-views" }, html("div", { role: "tablist", "aria-label": "Views" }, tabs), panel);
  let view = null, fields = [];
  let refocus = null; // A selector of what gets the focus when the next answer is complete.
  let asked = null, askedWidth = 0; // The settings that the panel is about, and its width then.
  let redraws = false; // Whether the panel depends on its width.

  function press(event) {
    const here = tabs.indexOf(event.target);
    const place = { ArrowLeft: here - 1, ArrowRight: (here + 1) % tabs.length, Home: 0, End: -1 }[event.key];
    if (place === undefined) return;
    tabs.at(place).focus();
    tabs.at(place).click();
    event.preventDefault();
    event.stopPropagation();
  }

  function choose(chosen) {
    view = chosen;
    for (const tab of tabs) {
      tab.ariaSelected = tab.name === view.name;
      tab.tabIndex = tab.name === view.name ? 0 : -1;
    }
    panel.ariaLabel = view.title;
    about.innerHTML = view.help;
    fields = view.options.map((option) => createField(option, (value) => store.set({ [option.name]: value })));
    options.replaceChildren(...fields.flatMap((field) => [field.element, field.remark]));
  }

  function clear() {
    asked = null;
    lane.drop();
    formulaLane.drop();
    showCommands();
    for (const field of fields) field.say(null);
    // Keep the page's height, so that it does not scroll between two answers.
    if (body.firstChild) body.style.minHeight = `${body.offsetHeight}px`;
    if (body.contains(document.activeElement)) tabs[views.indexOf(view)].focus({ preventScroll: true });
    body.replaceChildren();
    key.explain();
  }

  function askFormula(site, place, receive) {
    place.after(formulaLane.element);
    formulaLane.ask({ ask: "formula", settings: store.settings, site }, { receive });
  }

  function ask() {
    [asked, askedWidth] = [toQuery(store.settings), body.clientWidth];
    const context = { body, store, askFormula, focusNext: (selector) => (refocus = selector) };
    let show = null;
    lane.ask({ ask: "view", settings: store.settings, width: askedWidth || 600 }, {
      // The first part has the commands. The next names the kind of panel, which gets all that follow.
      receive({ commands, panel: kind, ...part }) {
        if (commands) return showCommands(commands);
        if (kind) {
          show = PANELS[kind](context);
          redraws = kind === "tree" || kind === "figure";
        }
        show(part);
      },
      refuse(message, keys) {
        const blamed = fields.find((field) => keys.includes(field.name));
        if (blamed) blamed.say(message, true);
        else lane.show("failed", message);
      },
      finish(end) {
        if (end === "dropped") return;
        body.style.minHeight = "";
        key.explain(about, lane.element, body);
        if (refocus) body.querySelector(refocus)?.focus();
        refocus = null;
        refit();
      },
    });
  }

  // A finished drawing is drawn again for a new width, from numbers that Python still has.
  function refit() {
    if (redraws && lane.state() === "done" && Math.abs(body.clientWidth - askedWidth) >= LEAST_RESIZE) ask();
  }

  // `ready` says that the settings are known to make a network.
  function update(ready) {
    const chosen = views.find(({ name }) => name === store.settings.view) ?? views[0];
    if (chosen !== view) choose(chosen);
    for (const field of fields) field.show(store.settings[field.name] ?? field.default);
    if (asked !== toQuery(store.settings)) clear();
    if (ready && asked === null) ask();
  }

  const isShowing = (settings) => asked === toQuery(settings) && lane.state() === "done";
  return { element, update, isShowing, stop: onWidth(body, refit) };
}
