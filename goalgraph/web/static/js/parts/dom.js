// The explorer's element builder, and the small marks that the app adds to it.
import { h } from "/static/explorer/dom.js";

export * from "/static/explorer/dom.js";

const SVG = "http://www.w3.org/2000/svg";

export const byId = (id) => document.getElementById(id);

export const badge = (text, kind = text) => h("span.badge", { "data-kind": kind.toLowerCase() }, text);

export const notice = (text, kind = "error") => h("p.notice", { role: "alert", "data-kind": kind }, text);

/** Stands where a result will be, so that the last one is not taken for it. */
export const working = (text) => h("p.working", { role: "status" }, text);

export function icon(name) {
  const [picture, use] = ["svg", "use"].map((tag) => document.createElementNS(SVG, tag));
  use.setAttribute("href", `/static/icons.svg#${name}`);
  picture.classList.add("icon");
  picture.ariaHidden = "true";
  picture.append(use);
  return picture;
}

const hues = new Map();

/** Each name on a page gets a hue far from those before it. */
export function avatar(name) {
  if (!hues.has(name)) hues.set(name, 280 + 137.5 * hues.size);
  const mark = h("span.avatar", { ariaHidden: "true" }, name.match(/[\p{L}\p{N}]/u)?.[0].toUpperCase());
  mark.style.setProperty("--hue", hues.get(name));
  return mark;
}

export const emptyState = (picture, title, words, ...actions) =>
  h("div.empty", null, icon(picture), h("h2", null, title), h("p", null, words), h("div.row", null, actions));

export function table(header, rows) {
  const head = h(
    "thead",
    null,
    h(
      "tr",
      null,
      header.map((cell) => h("th", { scope: "col" }, cell)),
    ),
  );
  const body = h(
    "tbody",
    null,
    rows.map((row) =>
      h(
        "tr",
        null,
        row.map((cell) => h("td", null, cell)),
      ),
    ),
  );
  return h("div.scroll", { tabIndex: 0 }, h("table", null, head, body));
}

const withInfinity = (_, value) => (value === Infinity || value === -Infinity ? String(value) : value);

/** A value of any type, as text. JSON alone would show an infinite number as null. */
export const shown = (value) =>
  ["string", "number"].includes(typeof value) ? String(value) : JSON.stringify(value, withInfinity);
