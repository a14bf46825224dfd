// A short message at the top of the page. A failure stays until it is dismissed or another message comes.
import { byId, fill, h } from "./dom.js";

export function toast(text, { failed = false } = {}) {
  const dismiss = h("button.quiet", { ariaLabel: "Dismiss", onclick: () => message.remove() }, "×");
  const message = h("div", { role: failed ? "alert" : "status" }, h("span", null, text), dismiss);
  fill(byId("toasts"), message);
  if (!failed) setTimeout(() => message.remove(), 3500);
}
