// A setting as a labelled input, and the network's keys as a form of those. Python describes and judges each.

import { help, html, markup, select } from "./dom.js";
import { without } from "./store.js";

function inputOf({ form, choices, placeholder }, attributes) {
  if (form === "choice") return select(choices.map((choice) => [choice, choice]), attributes);
  if (form === "switch") return html("input", { ...attributes, type: "checkbox" });
  const text = { ...attributes, placeholder, autocomplete: "off", spellcheck: "false" };
  return form === "lines" ? html("textarea", { ...text, rows: 6, wrap: "off" }) : html("input", { ...text, type: "text" });
}

// `edit(value)` gets the text when it is entered. With `type`, that gets it after each letter instead.
export function createField(field, edit, type) {
  const { name, label, form } = field;
  const id = `ex-${Math.random().toString(36).slice(2)}`;
  const isTyped = type && form !== "switch" && form !== "choice";
  const listener = isTyped ? { oninput: () => type(read()) } : { onchange: () => edit(read()) };
  const input = inputOf(field, { id, name, ...listener });
  const caption = html("span", {}, html("label", { for: id }, label), help(label, field.help));
  const element = html("div", { class: `ex-field ex-${form}` }, form === "switch" ? [input, caption] : [caption, input]);
  const remark = html("div", { class: "ex-remark" });
  let shown = null;

  function read() {
    shown = form === "switch" ? String(input.checked) : input.value;
    return shown;
  }

  // The input is written only when its setting has changed elsewhere, and so never under the user's hands.
  function show(value) {
    if (value === shown) return;
    shown = value;
    if (form === "switch") Object.assign(input, { checked: value === "true", indeterminate: value === "mixed" });
    else input.value = value ?? field.choices?.[0] ?? "";
  }

  function say(message, isError = false) {
    input.ariaInvalid = isError;
    const attributes = isError ? { class: "ex-problem", role: "alert" } : { class: "ex-note" };
    remark.replaceChildren(message ? markup("p", attributes, message) : "");
    remark.hidden = !message;
  }

  say(null);
  return { ...field, element, remark, show, say };
}

export function createControls(start, store) {
  const problem = html("div", { role: "alert" });
  const fields = start.fields.map((field) => {
    const edit = { kind: changeKind, cell: changeCell }[field.name] ?? ((value) => store.set(edited({ [field.name]: value })));
    return createField(field, edit, (value) => store.type(field.name, edited({ [field.name]: value })));
  });
  const configuration = select([...start.configurations.map(({ label }, index) => [index, label]), ["", "other"]], {
    name: "configuration",
    "aria-label": "Configuration",
    onchange: () => store.set(edited(start.configurations[configuration.value].keys)),
  });
  configuration.lastChild.disabled = true;
  const caption = html("span", {}, "Configuration", help("Configuration", start.terms.configuration));
  const operators = html("div", { class: "ex-field ex-wide" }, caption, configuration);

  const [main, ...folded] = [...new Set(fields.map(({ group }) => group))].map((group) => {
    const members = fields.filter((field) => field.group === group);
    return { group, form: html("div", { class: "ex-form" }, members.flatMap((field) => [field.element, field.remark])) };
  });
  main.form.append(operators);
  const groups = folded.map(({ group, form }) => html("details", {}, html("summary", {}, group), form));
  const element = html("section", { class: "ex-controls", "aria-label": "Network" }, html("h3", {}, "Network"), problem, main.form, groups);

  // What was said about an opened model, and the place in its tree, belong to the network as it was.
  function edited(keys) {
    const cleared = { caution: "", trail: "" };
    if (keys.window) cleared.tree = "";
    if (keys.tree) cleared.window = "";
    return { ...cleared, ...keys };
  }

  // Each kind has keys of its own, so a new kind starts from its example.
  function changeKind(kind) {
    const { settings } = start.examples.find((example) => (example.settings.kind ?? "conv") === kind);
    store.replace({ ...without(settings, ["view"]), view: store.settings.view ?? "tree" });
  }

  // The sizes stay, and the operators start anew. Only the pooled cell has a pooling.
  function changeCell(cell) {
    const own = cell === "pooled" ? { cell: "", pooling: "product" } : { cell, pooling: "" };
    store.set(edited({ kind: "rnn", activation: "", ...own }));
  }

  function update() {
    const { settings } = store;
    const kind = settings.cell ?? (settings.kind === "rnn" ? "pooled" : settings.kind) ?? "conv";
    for (const field of fields) {
      const applies = !field.kinds || field.kinds.includes(kind);
      field.element.hidden = !applies && !(field.name in settings);
      if (field.form !== "switch") field.show(settings[field.name]);
    }
    operators.hidden = "layer" in settings || fields.find(({ name }) => name === "pooling").element.hidden;
    for (const group of groups) group.hidden = !group.querySelector(".ex-field:not([hidden])");
  }

  // A switch shows what holds for the network, since its default may depend on other keys.
  function show(layout) {
    problem.replaceChildren();
    configuration.value = layout.configuration ?? "";
    for (const field of fields) {
      field.say(layout.remarks[field.name]);
      if (field.form === "switch") field.show(layout.switches[field.name]);
    }
  }

  function complain(message, name) {
    const blamed = fields.find((field) => field.name === name && !field.element.hidden);
    for (const field of fields) field.say(null);
    blamed?.say(message, true);
    problem.replaceChildren(blamed ? "" : markup("p", { class: "ex-problem" }, message));
    blamed?.element.closest("details")?.toggleAttribute("open", true);
  }

  return { element, update, show, complain };
}
