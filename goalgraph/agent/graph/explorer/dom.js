// Builds elements. A string only ever becomes a text node, so no name, aim or reply can turn into markup.

/** `h("button.primary", { onclick }, "Save")`. Children that are null, undefined, false or "" are left out. */
export function h(selector, properties, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  fill(element, ...children);
  for (const [name, value] of Object.entries(properties ?? {})) {
    if (value === undefined || value === null) continue;
    if (name.includes("-") || name === "list") element.setAttribute(name, value);
    else element[name] = value;
  }
  return element;
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export const factList = (facts) =>
  h(
    "dl.facts",
    null,
    Object.entries(facts).map(([name, value]) => [h("dt", null, name), h("dd", null, value)]),
  );
