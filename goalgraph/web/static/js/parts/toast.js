// A short message at the top of the page. A failure stays until it is dismissed or the user tries something else.
import { byId, fill, h } from "./dom.js";

/** Returns the message's element. */
export function toast(text, { failed = false } = {}) {
  const dismiss = h("button.quiet", { ariaLabel: "Dismiss", onclick: () => message.remove() }, "×");
  const message = h("div", { role: failed ? "alert" : "status" }, h("span", null, text), dismiss);
  fill(byId("toasts"), message);
  if (!failed) setTimeout(() => message.remove(), 3500);
  return message;
}

export const dismissFailure = () => byId("toasts").querySelector("[role=alert]")?.remove();
