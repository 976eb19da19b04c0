// The settings: a flat table of text, as it was typed. Python says what they mean. Changes can be undone.

const TYPING_PAUSE_MS = 300;

export function toQuery(settings) {
  return String(new URLSearchParams(Object.entries(settings).sort())).replace(/%2C|%3A/g, decodeURIComponent);
}

export function without(settings, names) {
  return Object.fromEntries(Object.entries(settings).filter(([name]) => !names.includes(name)));
}

// `changed()` follows every change. `keep(settings, amends)` follows those that are finished, and
// `amends` says that they continue the last one, as the next letter in a field does.
export function createStore(first, changed, keep) {
  const [past, future] = [[], []];
  let kept = first, keptField = null; // The last finished settings, and the field whose edit made them.
  let pause = null;

  function draft(changes) {
    const entries = Object.entries({ ...store.settings, ...changes });
    store.settings = Object.fromEntries(entries.filter(([, value]) => value));
  }

  // Make what was drafted one step of the history. Settings that are `addressed` came from the address.
  function finish({ undoable = true, addressed = false } = {}) {
    clearTimeout(pause);
    store.typing = false;
    if (toQuery(store.settings) === toQuery(kept)) return;
    const amends = store.field !== null && store.field === keptField;
    if (undoable && !amends) past.push(kept);
    if (undoable) future.length = 0;
    [kept, keptField] = [store.settings, store.field];
    if (!addressed) keep(kept, amends);
  }

  function step(next, options) {
    finish();
    store.field = options?.field ?? null;
    next();
    finish(options);
    changed();
  }

  function travel(from, to) {
    const next = () => {
      if (!from.length) return;
      to.push(store.settings);
      store.settings = from.pop();
    };
    step(next, { undoable: false });
  }

  const store = {
    settings: first,
    field: null, // The field that was edited last.
    typing: false,
    can: () => ({ undo: past.length > 0, redo: future.length > 0 }),
    undo: () => travel(past, future),
    redo: () => travel(future, past),
    set: (changes) => step(() => draft(changes)),
    look: (changes) => step(() => draft(changes), { undoable: false }), // A change of view, which Undo skips.
    replace: (settings, options) => step(() => (store.settings = settings), options),
    // A change in the middle of a drag, which `set({})` ends.
    drag(changes) {
      if (store.field) finish();
      store.field = null;
      draft(changes);
      changed();
    },
    type(field, changes) {
      if (field !== store.field) finish();
      clearTimeout(pause);
      Object.assign(store, { field, typing: true });
      draft(changes);
      pause = setTimeout(() => step(() => {}, { field }), TYPING_PAUSE_MS);
      changed();
    },
  };
  return store;
}
