// The settings: a flat table of text, as it was typed. Python says what they mean. Changes can be undone.

const TYPING_PAUSE_MS = 300;
const SAME_VALUE_MS = 2000; // A letter that is added within this time belongs to the value before it.
const PLACE = ["view", "trail"]; // Where the user is looking, which is no step for Undo.

export function toQuery(settings) {
  return String(new URLSearchParams(Object.entries(settings).sort())).replace(/%2C|%3A/g, decodeURIComponent);
}

export function without(settings, names) {
  return Object.fromEntries(Object.entries(settings).filter(([name]) => !names.includes(name)));
}

// `changed()` follows every change. `keep(settings, amends)` follows those that are finished, and
// `amends` says that they continue the last one, as the next letter in a field does.
// The `lasting` settings are the user's own, and stay when another network is opened.
export function createStore(first, lasting, changed, keep) {
  const [past, future] = [[], []];
  let kept = first; // The last finished settings.
  let typed = null; // The last edit of a field: its name, its time, and whether it went on with the value before.
  let pause = null;

  function draft(changes) {
    const entries = Object.entries({ ...store.settings, ...changes });
    store.settings = Object.fromEntries(entries.filter(([, value]) => value));
  }

  // Make what was drafted one step of the history. Settings that are `addressed` came from the address.
  function finish({ undoable = true, addressed = false } = {}) {
    clearTimeout(pause);
    const amends = store.typing && typed.goesOn;
    if (!store.typing) typed = null;
    store.typing = false;
    if (toQuery(store.settings) === toQuery(kept)) {
      typed = null;
      return;
    }
    if (undoable && toQuery(without(store.settings, PLACE)) !== toQuery(without(kept, PLACE))) {
      if (!amends) past.push(kept);
      future.length = 0;
    }
    kept = store.settings;
    if (!addressed) keep(kept, amends);
  }

  function step(next, options) {
    finish();
    next();
    finish(options);
    changed();
  }

  function travel(from, to) {
    const next = () => {
      if (!from.length) return;
      to.push(store.settings);
      const { view } = store.settings;
      store.settings = from.pop();
      draft({ view });
    };
    step(next, { undoable: false });
  }

  const store = {
    settings: first,
    typing: false,
    can: () => ({ undo: past.length > 0, redo: future.length > 0 }),
    undo: () => travel(past, future),
    redo: () => travel(future, past),
    set: (changes) => step(() => draft(changes)),
    open(settings) {
      const own = Object.entries(store.settings).filter(([name]) => lasting.includes(name));
      store.replace({ ...Object.fromEntries(own), ...settings });
    },
    replace: (settings, options) => step(() => (store.settings = settings), options),
    // A change in the middle of a drag, which `set({})` ends.
    drag(changes) {
      if (store.typing) finish();
      draft(changes);
      changed();
    },
    type(field, changes) {
      if (field !== typed?.field) finish();
      const time = performance.now();
      const isRecent = field === typed?.field && time - typed.time < SAME_VALUE_MS;
      const goesOn = store.typing ? typed.goesOn : isRecent && changes[field].startsWith(kept[field] ?? "");
      typed = { field, time, goesOn };
      store.typing = true;
      draft(changes);
      clearTimeout(pause);
      pause = setTimeout(() => {
        finish();
        changed();
      }, TYPING_PAUSE_MS);
      changed();
    },
  };
  return store;
}
