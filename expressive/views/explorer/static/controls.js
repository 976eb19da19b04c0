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

  const mark = (isAtFault) => (input.ariaInvalid = isAtFault);

  function say(message, isError = false) {
    mark(isError);
    const attributes = isError ? { class: "ex-problem", role: "alert" } : { class: "ex-note" };
    remark.replaceChildren(message ? markup("p", attributes, message) : "");
    remark.hidden = !message;
  }

  say(null);
  return { ...field, element, remark, show, mark, say };
}

export function createControls(start, store) {
  const problem = html("div", { class: "ex-complaint", role: "alert" });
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
  const element = html("section", { class: "ex-controls", "aria-label": "Network" }, html("h3", {}, "Network"), main.form, groups, problem);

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
    store.open(without(settings, ["view"]));
  }

  // The sizes stay, and the operators start anew. Only the pooled cell has a pooling.
  function changeCell(cell) {
    const own = cell === "pooled" ? { cell: "", pooling: "product" } : { cell, pooling: "" };
    store.set(edited({ kind: "rnn", activation: "", ...own }));
  }

  function chosenKind() {
    const { cell, kind } = store.settings;
    return cell ?? (kind === "rnn" ? "pooled" : kind) ?? "conv";
  }

  function update() {
    const { settings } = store;
    const kind = chosenKind();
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

  // Without a network, the switches and the configuration show what the settings say.
  function showAsTyped() {
    const { settings } = store;
    for (const { name, form, on_in: onIn, show } of fields) {
      if (form !== "switch") continue;
      const typed = settings[name] ?? (name === "output_bias" ? settings.bias : null) ?? String(onIn.includes(chosenKind()));
      show(typed.includes(",") ? "mixed" : typed.toLowerCase());
    }
    const fits = ({ keys }) => keys.pooling === settings.pooling && keys.activation === (settings.activation ?? keys.activation);
    const index = start.configurations.findIndex(fits);
    configuration.value = index < 0 ? "" : index;
  }

  // The message is below all fields, so that none moves.
  function complain(message, keys) {
    showAsTyped();
    for (const field of fields) {
      field.mark(keys.includes(field.name));
      if (keys.includes(field.name)) field.element.closest("details")?.toggleAttribute("open", true);
    }
    problem.replaceChildren(markup("p", { class: "ex-problem" }, message));
  }

  return { element, update, show, complain };
}
