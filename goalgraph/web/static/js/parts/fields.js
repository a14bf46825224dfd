// Labelled inputs, described as the server describes its settings.
import { h } from "./dom.js";

const newId = () => `field-${Math.random().toString(36).slice(2)}`;

export const options = (choices, chosen) =>
  choices.map(({ value, label }) => h("option", { value, selected: String(value) === String(chosen ?? "") }, label));

function control({ type = "text", choices, minimum, maximum, suggestions }, value) {
  if (type === "boolean") return h("input", { type: "checkbox", checked: Boolean(value) });
  if (type === "choice") return h("select", null, options(choices, value));
  if (type === "long") return h("textarea", { rows: 2, value });
  if (type === "text") return h("input", { value, autocomplete: "off", list: suggestions && newId() });
  return h("input", { type: "number", value, min: minimum, max: maximum, step: type === "integer" ? 1 : "any" });
}

export function field(about, value) {
  const { name, label, help, type, required, placeholder, suggestions, wide } = about;
  const input = Object.assign(control(about, value), { name, id: newId(), required, placeholder: placeholder ?? "" });
  const hint = help && h("small", { id: newId() }, help);
  if (hint) input.setAttribute("aria-describedby", hint.id);
  const list =
    suggestions &&
    h(
      "datalist",
      { id: input.getAttribute("list") },
      suggestions.map((each) => new Option(each)),
    );
  const parts =
    type === "boolean" ? h("label.check", null, input, label) : [h("label", { htmlFor: input.id }, label), input, list];
  return h(wide || ["long", "boolean"].includes(type) ? "div.field.wide" : "div.field", null, parts, hint);
}

/** An empty number is null, which the server reads as "not set". */
export function valueOf(input) {
  if (input.type === "checkbox") return input.checked;
  if (input.type === "number") return input.value === "" ? null : input.valueAsNumber;
  return input.value;
}

export const valuesOf = (form) =>
  Object.fromEntries([...form.elements].filter((each) => each.name).map((each) => [each.name, valueOf(each)]));

/** Asks for a file, and gives it as the body of an upload. */
export function pickFile(accept, use) {
  const input = h("input", { type: "file", accept });
  input.onchange = () => {
    const body = new FormData();
    body.append("file", input.files[0]);
    use(body);
  };
  input.click();
}
