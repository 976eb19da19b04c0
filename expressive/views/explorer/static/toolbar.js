// Opening a file, undo and redo, and the theme.

import { button, html } from "./dom.js";
import { createLane } from "./link.js";

// Jupyter refuses a message of more than 10 MB.
const CHUNK_BYTES = 2 ** 21;
const LARGEST_FILE = 2 ** 30;
const THEME = "expressive-theme";

function base64Of(blob) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split(",")[1]);
    reader.onerror = reject;
    reader.readAsDataURL(blob);
  });
}

export function createToolbar(host, store) {
  const lane = createLane(host, "open");
  const chooser = html("input", { type: "file", accept: ".onnx,.toml,.json", hidden: true, onchange: () => open(chooser.files[0]) });
  const opener = button("Open a file…", () => chooser.click(), { title: "An ONNX model, or a network in TOML or JSON" });
  const [undo, redo] = [button("Undo", store.undo, { title: "Ctrl+Z" }), button("Redo", store.redo, { title: "Ctrl+Shift+Z" })];
  const dark = button("Dark", () => {
    localStorage.setItem(THEME, dark.ariaPressed === "true" ? "light" : "dark");
    restoreTheme();
  });
  const buttons = html("div", { class: "ex-buttons" }, opener, chooser, undo, redo, dark);
  const element = html("div", { class: "ex-toolbar" }, html("h1", {}, "expressive"), buttons, lane.element);

  async function open(file) {
    chooser.value = "";
    lane.drop();
    if (file.size > LARGEST_FILE) return lane.show("failed", "The page opens files of up to 1 GiB. Give a larger one to expressive explore.");
    opener.disabled = true;
    try {
      for (let offset = 0; offset === 0 || offset < file.size; offset += CHUNK_BYTES) {
        host.send({ chunk: await base64Of(file.slice(offset, offset + CHUNK_BYTES)), offset, name: file.name });
      }
      lane.ask({ ask: "open", name: file.name }, { receive: ({ settings }) => store.open(settings) });
    } catch {
      lane.show("failed", "The browser could not read this file.");
    }
    opener.disabled = false;
  }

  // Until the user chooses, the theme is Jupyter's, or else the system's.
  function restoreTheme() {
    const jupyter = { true: "light", false: "dark" }[document.body.dataset.jpThemeLight];
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    const theme = localStorage.getItem(THEME) ?? jupyter ?? system;
    element.parentElement.dataset.theme = theme;
    dark.ariaPressed = theme === "dark";
  }

  // A text field keeps the browser's own undo.
  host.keyboard.addEventListener("keydown", (event) => {
    const key = event.key?.toLowerCase();
    if (!(event.ctrlKey || event.metaKey) || !["z", "y"].includes(key) || event.target.matches("[type=text], textarea")) return;
    event.preventDefault();
    (key === "y" || event.shiftKey ? store.redo : store.undo)();
  });

  function update() {
    [undo.disabled, redo.disabled] = [!store.can().undo, !store.can().redo];
    if (lane.state() === "failed") lane.drop();
  }

  return { element, update, restoreTheme };
}
