// Downloads, and the commands that reproduce what is shown.

import { button, html, markup, note, select } from "./dom.js";
import { createLane } from "./link.js";

function saveFile({ name, base64 }) {
  const href = URL.createObjectURL(new Blob([Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0))]));
  html("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function commandLine(label) {
  const code = html("code", { tabindex: 0 });
  const copy = button("Copy", async () => {
    try {
      await navigator.clipboard.writeText(code.textContent);
      copy.textContent = "Copied";
    } catch {
      getSelection().selectAllChildren(code);
      copy.textContent = "Press Ctrl+C";
    }
  }, { "aria-label": `Copy the command for ${label}` });

  function show(command = "") {
    // Lines break between flags, and not after a flag's dashes.
    code.replaceChildren(...command.split(/( )(?=--)/).map((piece) => (piece === " " ? piece : html("span", {}, piece))));
    copy.textContent = "Copy";
    copy.disabled = !command;
  }

  return { element: html("div", { class: "ex-command" }, html("span", {}, `Command for ${label}`), copy, code), show };
}

export function createExports(host, store, tabs) {
  const lane = createLane(host, "file");
  const format = select(["svg", "pdf", "png"].map((name) => [name, name.toUpperCase()]), { "aria-label": "Figure format" });
  const commands = [commandLine("this view"), commandLine("this rank")];
  const reminder = note("");
  const problems = html("div", { role: "alert" });
  const waiting = [];

  function showCommands(lines = []) {
    commands.forEach((command, index) => command.show(lines[index]));
    const files = ["network.json", "mask.txt"].filter((name) => lines[0]?.includes(` ${name}`));
    reminder.textContent = `Download ${files.join(" and ")} first: flags cannot hold this.`;
    reminder.hidden = !files.length;
  }

  // Files are made in turn, each for the settings at its click. The panel's worker still has the
  // figure that is on screen, so it is asked for that one, unless it is needed for something else.
  function makeNext() {
    const question = waiting.shift();
    if (!question) return;
    const borrowed = question.file === "figure" && tabs.isShowing(question.settings);
    lane.ask({ ...question, lane: borrowed ? "panel" : "file" }, {
      receive: saveFile,
      refuse: (message) => problems.append(markup("p", { class: "ex-problem" }, message)),
      finish(end) {
        if (end === "cancelled" && borrowed) waiting.unshift(question);
        makeNext();
      },
    });
  }

  function download(label, file) {
    function ask() {
      waiting.push({ ask: "file", settings: store.settings, file, format: format.value });
      if (lane.state() === "busy") return;
      problems.replaceChildren();
      makeNext();
    }
    return button(label, ask, { "aria-label": `Download the ${file}` });
  }

  const element = html(
    "section",
    { class: "ex-exports", "aria-label": "Downloads and commands" },
    html("h3", {}, "Download"),
    html("div", { class: "ex-buttons" }, download("Network", "network"), download("Mask", "mask")),
    html("div", { class: "ex-buttons" }, download("Certificate", "certificate"), download("LaTeX theorem", "theorem")),
    html("div", { class: "ex-buttons" }, download("Figure", "figure"), format),
    lane.element,
    problems,
    commands.map((command) => command.element),
    reminder,
  );

  return { element, showCommands, update: () => problems.replaceChildren() };
}
