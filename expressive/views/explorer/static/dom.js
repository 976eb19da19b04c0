// Building elements. Strings become text nodes. Only `markup` reads HTML, which Python has escaped.

export const LEAST_RESIZE = 20; // In pixels. A smaller change of width draws nothing again.

// An attribute or a child that is false or null is left out, and a function such as `onclick` is a listener.
function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice("on".length), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...children.flat().filter((child) => child !== false && child != null));
  return element;
}

export function html(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export function button(label, onclick, attributes = {}) {
  return html("button", { type: "button", onclick, ...attributes }, label);
}

export function markup(tag, attributes, source) {
  return Object.assign(html(tag, attributes), { innerHTML: source });
}

// A question mark that opens an explanation beside itself.
export function help(term, source) {
  const bubble = markup("span", { popover: true, class: "ex-bubble", role: "note" }, source);
  const opener = html("button", { type: "button", class: "ex-help", "aria-label": `Explain: ${term}` }, "?");
  opener.popoverTargetElement = bubble;
  bubble.addEventListener("beforetoggle", () => {
    const { left, top, bottom } = opener.getBoundingClientRect();
    const fitsBelow = bottom < innerHeight - 220;
    bubble.style.left = `${Math.max(8, Math.min(left, innerWidth - 340))}px`;
    bubble.style.top = fitsBelow ? `${bottom + 4}px` : "auto";
    bubble.style.bottom = fitsBelow ? "auto" : `${innerHeight - top + 4}px`;
  });
  return html("span", {}, opener, bubble);
}

export function select(options, attributes) {
  return html("select", attributes, options.map(([value, label]) => html("option", { value }, label)));
}

export function note(text) {
  return html("p", { class: "ex-note" }, text);
}

// Browsers do not break a formula into lines, so each run of it that is too wide is made to wrap.
export function wrapFormulas(element) {
  const room = 0.9 * element.clientWidth; // A run needs some room for the brackets around it.
  const wide = [...element.querySelectorAll("mrow")].filter((run) => run.scrollWidth > room);
  for (const run of wide) run.classList.add("ex-wrapped");
}

// Call `action` whenever the element's width changes, and return a function that stops it.
export function onWidth(element, action) {
  let width = 0;
  const observer = new ResizeObserver(() => {
    if (Math.abs(element.clientWidth - width) < LEAST_RESIZE || !element.clientWidth) return;
    width = element.clientWidth;
    requestAnimationFrame(action);
  });
  observer.observe(element);
  return () => observer.disconnect();
}
