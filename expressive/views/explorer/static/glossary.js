// The words of the glossary: as a list of definitions, and as the key to a part of the page.

import { html, markup } from "./dom.js";

export function definitionsOf(entries) {
  const definition = ({ word, meaning }) => html("div", {}, html("dt", {}, word), " ", markup("dd", {}, meaning));
  return html("dl", { class: "ex-definitions" }, entries.map(definition));
}

// Each text node by itself, so that a label does not run into its value.
function textIn(node) {
  return node.nodeType === Node.TEXT_NODE ? node.data : Array.from(node.childNodes, textIn).join(" ");
}

// `explain(...parts)` lists the words that these elements use, but for those of the introduction.
export function createKey(glossary) {
  const [summary, list] = [html("summary"), html("div")];
  const element = html("details", { class: "ex-words", hidden: true }, summary, list);

  function explain(...parts) {
    const text = parts.map(textIn).join(" ");
    const used = glossary.filter(({ introduced, pattern }) => !introduced && new RegExp(pattern, "i").test(text));
    summary.textContent = `Words used here: ${used.map(({ word }) => word).join(", ")}`;
    list.replaceChildren(definitionsOf(used));
    element.hidden = !used.length;
  }

  return { element, explain };
}
