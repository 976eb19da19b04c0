// The explorer as a page, over a WebSocket. The address holds the settings, after its "#".

import { mount } from "./app.js";
import { html } from "./dom.js";
import { withLesson } from "./lessons.js";
import { toQuery } from "./store.js";

const root = document.querySelector("main");
const socket = new WebSocket(`ws://${location.host}/socket${location.search}`);

function addressed() {
  return location.hash.length > 1 ? migrated(Object.fromEntries(new URLSearchParams(location.hash.slice(1)))) : null;
}

// An address of release 0.2.0 has `versus`, a whole network. In `second`, only naming its kind makes one so.
function migrated({ versus, ...settings }) {
  if (!versus) return settings;
  return { ...settings, second: /(^|\s)kind=/.test(versus) ? versus : `kind=conv ${versus}` };
}

function begin(start) {
  const host = {
    send: (message) => socket.send(JSON.stringify(message)),
    listen: (callback) => socket.addEventListener("message", ({ data }) => callback(JSON.parse(data))),
    keep: (settings, amends) => history[amends ? "replaceState" : "pushState"](null, "", `#${toQuery(settings)}`),
    keyboard: document,
  };
  const settings = withLesson(start, addressed() ?? start.settings);
  host.keep(settings, true);
  const { store } = mount(root, host, start, settings);
  addEventListener("popstate", () => store.replace(withLesson(start, addressed() ?? start.settings), { addressed: true }));
}

socket.addEventListener("message", ({ data }) => begin(JSON.parse(data)), { once: true });
socket.addEventListener("close", () => {
  root.inert = true;
  const advice = "The server has stopped. Run expressive explore again. To keep your work, add the end of this page's address, from # on, to the new one.";
  root.before(html("p", { class: "ex-stopped", role: "alert" }, advice));
});
