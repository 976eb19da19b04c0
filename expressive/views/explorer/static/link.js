// Asking Python. A lane holds one question at a time, and drops every reply to an earlier one.

import { button, html } from "./dom.js";

const STATUS = { busy: "Working…", cancelled: "Cancelled." };

export function createLane(host, name) {
  let current = null, last = null; // The open question's handlers, and the arguments for asking again.
  const bar = html("progress", { "aria-label": "Progress" });
  const words = html("span", { role: "status" });
  const cancel = button("Cancel", () => drop("cancelled"));
  const retry = button("Try again", () => ask(...last));
  const element = html("div", { class: "ex-status", "data-lane": name }, bar, words, cancel, retry);

  // `message` is HTML, escaped by Python.
  function show(state, message = STATUS[state] ?? "") {
    const focused = element.contains(document.activeElement);
    element.dataset.state = state;
    words.innerHTML = message;
    bar.hidden = cancel.hidden = state !== "busy";
    retry.hidden = state !== "cancelled";
    if (focused) (state === "busy" ? cancel : retry).focus({ preventScroll: true });
  }

  // `receive` gets each part of the answer, `refuse` the message and the keys at fault if there is none,
  // and `finish` how it ended.
  function ask(question, handlers) {
    last = [question, handlers];
    current = { id: Math.random().toString(36), lane: question.lane ?? name, ...handlers };
    bar.removeAttribute("value");
    show("busy");
    host.send({ ...question, lane: current.lane, id: current.id });
  }

  function drop(state = "idle") {
    const dropped = current;
    current = null;
    show(state);
    if (!dropped) return;
    host.send({ lane: dropped.lane, ask: null });
    dropped.finish?.("dropped");
  }

  host.listen(({ id, part, progress, end, error, keys = [] }) => {
    if (!current || id !== current.id) return;
    const { receive, refuse = (message) => show("failed", message), finish } = current;
    if (part) receive(part);
    if (progress) {
      const [done, total] = progress;
      if (total) bar.value = done / total;
      words.textContent = total ? `${done} of ${total}` : `${done} done`;
    }
    if (!end) return;
    current = null;
    show(end);
    if (error) refuse(error, keys);
    finish?.(end);
  });

  show("idle");
  return { element, ask, drop, show, state: () => element.dataset.state };
}
