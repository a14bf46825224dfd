// The controls of an object's fields, as the server's forms describe them.
//
// Each takes `(form, value, changed, among)`. It calls `changed` with its whole new value, or with undefined for
// "leave the key out". One that holds others changes only their part of its value, so that unknown keys stay.
// `among(kinds)` lists the `{ value, label }` that an id may refer to.
import { fill, h } from "../parts/dom.js";

let lastId = 0;
const newId = () => `control-${++lastId}`;
const small = (text, ariaLabel, onclick) => h("button.small", { type: "button", ariaLabel, onclick }, text);
const blankOf = (form) => structuredClone(form.blank);
const isObject = (value) => typeof value === "object";

function labelled(form, input) {
  input.id = newId();
  const help = form.help && h("small", { id: newId() }, form.help);
  if (help) input.setAttribute("aria-describedby", help.id);
  if (input.type === "checkbox") return h("div.field", null, h("label.check", null, input, form.label), help);
  return h("div.field", null, h("label", { htmlFor: input.id }, form.label), input, help);
}

const grouped = (form, ...content) => h("fieldset.nest", null, h("legend", null, form.label), content);

/** An element whose content `draw(redraw)` makes again when rows come or go. The focus stays within it. */
function redrawn(draw) {
  const holder = h("div.stack");
  function redraw(focused = "input, select, textarea, button") {
    fill(holder, draw(redraw));
    (holder.querySelector(focused) ?? holder.querySelector("button, select"))?.focus();
  }
  return fill(holder, draw(redraw));
}

function text(form, value, changed) {
  const input = form.long || value?.includes("\n") ? h("textarea", { rows: 2 }) : h("input", { autocomplete: "off" });
  input.value = value ?? "";
  input[form.whenDone ? "onchange" : "oninput"] = () => changed(input.value || (form.required ? "" : undefined));
  return labelled(form, input);
}

function number(form, value, changed) {
  const input = h("input", { type: "number", step: form.type === "integer" ? 1 : "any", value });
  // The server refuses null, and says what it takes.
  const empty = () => (form.required || input.validity.badInput ? null : undefined);
  input.oninput = () => changed(input.value === "" ? empty() : input.valueAsNumber);
  return labelled(form, input);
}

function boolean(form, value, changed) {
  const input = h("input", { type: "checkbox", checked: Boolean(value) });
  input.onchange = () => changed(input.checked || (form.required ? false : undefined));
  return labelled(form, input);
}

function select(form, options, value, changed) {
  const unset = { value: undefined, label: form.default ? `(default: ${form.default})` : "(none)" };
  const all = form.required ? options : [unset, ...options];
  const input = h("select", null, ...all.map((each) => new Option(each.label)));
  input.selectedIndex = all.findIndex((each) => each.value === value);
  input.onchange = () => changed(all[input.selectedIndex].value);
  return labelled(form, input);
}

const plain = (values) => values.map((value) => ({ value, label: value }));

const choice = (form, value, changed) => select(form, plain(form.choices), value, changed);

/** What an id may refer to, and whatever it refers to that is not there. */
function targets(form, values, among) {
  const found = among(form.among);
  const missing = values.filter((value) => value !== undefined && !found.some((each) => each.value === value));
  return [...found, ...missing.map((value) => ({ value, label: `${value} (missing)` }))];
}

const reference = (form, value, changed, among) => select(form, targets(form, [value], among), value, changed);

function references(form, values, changed, among) {
  const tick = ({ value, label }) =>
    boolean({ label }, values.includes(value), (isOn) =>
      changed((values = isOn ? [...values, value] : values.filter((each) => each !== value))),
    );
  const ticks = targets(form, values, among).map(tick);
  return grouped(form, ticks.length ? ticks : h("small", null, "There are none to choose from yet."));
}

function lines(form, values = [], changed) {
  const input = h("textarea", { rows: 1, value: values.join("\n"), placeholder: "One a line" });
  input.oninput = () => {
    const typed = input.value.split("\n").filter((line) => line.trim());
    changed(typed.length || form.required ? typed : undefined);
  };
  return labelled(form, input);
}

function list(form, values = [], changed, among) {
  const items = [...values];
  const tell = () => changed(items.length || form.required ? [...items] : undefined);
  const noun = form.noun ?? form.label.replace(/s$/, "");
  const rows = redrawn((redraw) => {
    const splice = (focused, ...details) => {
      items.splice(...details);
      tell();
      redraw(focused);
    };
    const row = (item, index) => {
      const label = `${noun} ${index + 1}`;
      const itemChanged = (value) => {
        items[index] = value;
        tell();
      };
      const earlier = () =>
        splice(`.item:nth-child(${index}) > .row button`, index - 1, 2, items[index], items[index - 1]);
      const tools = [
        index > 0 && small("↑", `Move ${label.toLowerCase()} up`, earlier),
        small("×", `Remove ${label.toLowerCase()}`, () => splice(":scope > button", index, 1)),
      ];
      const content = control({ ...form.item, label, required: true }, item, itemChanged, among);
      return h("div.item", null, content, h("div.row", null, tools));
    };
    const first = `:scope > .item:nth-child(${items.length + 1}) :is(input, select, textarea)`;
    const add = () => splice(first, items.length, 0, blankOf(form.item));
    return [items.map(row), small(`Add ${noun.toLowerCase()}`, null, add)];
  });
  return grouped(form, rows);
}

function record(form, value = {}, changed, among) {
  const fields = [
    { key: "key", label: "Key", type: "string", required: true },
    { ...form.item, key: "value", label: "Value", required: true },
  ];
  const item = { type: "object", fields, blank: { key: "", value: form.item.blank } };
  const entries = Object.entries(value).map(([key, value]) => ({ key, value }));
  const tell = (rows) => changed(rows && Object.fromEntries(rows.map(({ key, value }) => [key, value])));
  return list({ ...form, item }, entries, tell, among);
}

/** A key that the format does not have. It stays, unless `remove` is called. */
export function unknownKey(key, value, remove) {
  const button = small("×", `Remove ${key}`, () => {
    row.remove();
    remove();
  });
  const words = h("small.grow.clip", null, "Unknown key ", h("code", null, `${key}: ${JSON.stringify(value)}`));
  const row = h("div.row", null, words, button);
  return row;
}

export const unknownKeys = (form, value) =>
  Object.keys(value).filter((key) => !form.hidden?.includes(key) && !form.fields.some((each) => each.key === key));

function fieldsOf(form, value, changed, among, skipped) {
  const set = (key) => (inner) => {
    value = { ...value, [key]: inner };
    if (inner === undefined) delete value[key];
    changed(value);
  };
  const fields = form.fields.filter((each) => each.key !== skipped);
  return [
    fields.map((field) => control(field, value[field.key], set(field.key), among)),
    unknownKeys(form, value).map((key) => unknownKey(key, value[key], set(key))),
  ];
}

function object(form, value, changed, among) {
  if (form.required) return grouped(form, fieldsOf(form, value, changed, among));
  const name = form.label.toLowerCase();
  const holder = redrawn((redraw) => {
    const become = (next) => () => {
      changed((value = next));
      redraw();
    };
    if (value === undefined) return small(`Add ${name}`, null, become(blankOf(form)));
    const content = grouped(form, fieldsOf(form, value, changed, among));
    return h("div.item", null, content, h("div.row", null, small("×", `Remove ${name}`, become(undefined))));
  });
  holder.classList.add("optional");
  return holder;
}

/** An object whose other fields depend on its `kind`. What two kinds share stays, as do unknown keys. */
function kinds(form, value, changed, among) {
  const fields = h("div.stack");
  const draw = () =>
    fill(
      fields,
      fieldsOf(form.kinds[value.kind], value, (next) => changed((value = next)), among, "kind"),
    );
  function become(kind) {
    const kept = [...unknownKeys(form.kinds[value.kind], value), ...form.kinds[kind].fields.map((each) => each.key)];
    const entries = Object.entries(value).filter(([key]) => kept.includes(key));
    changed((value = { ...blankOf(form.kinds[kind]), ...Object.fromEntries(entries), kind }));
    draw();
  }
  return grouped(
    form,
    select({ label: "Kind", required: true }, plain(Object.keys(form.kinds)), value.kind, become),
    draw(),
  );
}

/** One list of the plain choices and of the other shapes that the value may have, with the fields of that shape. */
function union(form, value, changed, among) {
  const shapes = form.options.filter((each) => each.type !== "choice");
  const words = form.options.flatMap((each) => each.choices ?? []);
  const named = shapes.map((shape) => ({ value: shape, label: shape.fields ? `${shape.fields[0].key}…` : shape.type }));
  const fields = h("div.stack");
  function draw(shape, inner) {
    if (!isObject(shape)) return fill(fields);
    if (shape.fields) return fill(fields, fieldsOf(shape, inner, changed, among));
    return fill(fields, control({ ...shape, label: `The ${shape.type}`, required: true }, inner, changed, among));
  }
  function pick(picked) {
    const inner = isObject(picked) ? blankOf(picked) : picked;
    changed(inner);
    draw(picked, inner);
  }
  const current = shapes.find((shape) => shape.type === typeof value) ?? value;
  return h("div.stack", null, select(form, [...plain(words), ...named], current, pick), draw(current, value));
}

const CONTROLS = { string: text, integer: number, number, boolean, choice, list, record, object, kinds, union };

export function control(form, value, changed, among) {
  if (form.among) return (form.type === "list" ? references : reference)(form, value, changed, among);
  const fitsLines =
    form.item?.type === "string" && form.type === "list" && !value?.some((each) => /^\s*$|[\r\n]/.test(each));
  return (fitsLines ? lines : CONTROLS[form.type])(form, value, changed, among);
}
