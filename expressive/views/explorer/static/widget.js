// The explorer as an anywidget, over the kernel's custom messages. The widget's model holds the settings.

import { mount } from "./app.js";
import { withLesson } from "./lessons.js";

export default {
  render({ model, el }) {
    const host = {
      send: (message) => model.send(message),
      listen: (callback) => model.on("msg:custom", (message) => callback(message)),
      keep(settings) {
        model.set("settings", settings);
        model.save_changes();
      },
      keyboard: el,
    };
    const start = model.get("start");
    return mount(el, host, start, withLesson(start, model.get("settings"))).stop;
  },
};
