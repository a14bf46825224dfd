// A chat's settings as a form that saves each change at once. Python says which settings there are.
import { fill, h, notice } from "./dom.js";
import { field, valueOf } from "./fields.js";
import { get, post } from "./http.js";

export const MODEL_GROUPS = ["Model", "Judge"];

// The API describes these elsewhere, or not as settings of a run.
const FIRST_FIELDS = [
  { group: "Run", name: "run_label", label: "Run label", help: "Tells this run's rows from another's." },
  { group: "Run", name: "user_name", label: "Your name", help: "What agents call you in You + Agent." },
  {
    group: "Run",
    name: "max_cost",
    label: "Spending cap",
    type: "number",
    minimum: 0,
    placeholder: "the app's",
    help: "US dollars over this chat's life, for models with a price. The app's is 10 unless it was given another.",
    wide: true,
  },
];
const modelFields = (group, prefix) => [
  { group, name: `${prefix}provider`, label: "Provider", wide: true },
  { group, name: `${prefix}model`, label: "Model", wide: true },
];

export async function loadCatalogue() {
  const paths = ["/api/run_settings", "/api/run_types", "/get_llm_providers"];
  const [{ fields }, { run_types: tasks }, { providers }] = await Promise.all(paths.map((path) => get(path)));
  const [ofModels, ofRun] = [true, false].map((side) =>
    fields.filter(({ group }) => MODEL_GROUPS.includes(group) === side),
  );
  const all = [...FIRST_FIELDS, ...ofRun, ...modelFields("Model", ""), ...modelFields("Judge", "judge_"), ...ofModels];
  return { fields: all, tasks, providers };
}

const named = (names) => names.map((name) => ({ value: name, label: name }));

/** Adds what depends on other settings: a task's rules, a provider's models. `unset` names an empty provider. */
export function withChoices(about, values, { tasks, providers }, unset) {
  const task = tasks.find((each) => each.name === values.task);
  const choice = (choices, more) => ({ ...about, type: "choice", choices, ...more });
  if (about.name === "task")
    return choice(named(tasks.map((each) => each.name)), { help: task?.error ?? task?.description, wide: true });
  if (about.name === "scene") return { ...about, type: "long" };
  if (about.name === "keeper_rule")
    return task?.rules.length && choice([{ value: "", label: "the task's first" }, ...named(task.rules)]);
  if (about.name === "task_variant")
    return task?.variants.length && choice([{ value: "", label: "none" }, ...named(task.variants)]);
  if (about.name.endsWith("reasoning_effort"))
    return choice([{ value: "", label: unset || "default" }, ...about.choices]);
  if (about.name.endsWith("provider") && !about.name.includes("strict")) {
    const offered = providers.map(({ id, name, ready }) => ({
      value: id,
      label: ready ? name : `${name} (not set up)`,
    }));
    return choice([...(unset ? [{ value: "", label: unset }] : []), ...offered]);
  }
  if (!about.name.endsWith("model")) return about;
  const provider = providers.find((each) => each.id === values[about.name.replace("model", "provider")]);
  if (!provider) return null;
  return provider.any_model ? { ...about, type: "text", suggestions: provider.models } : choice(named(provider.models));
}

export class SettingsForm {
  element = h("form.stack", { onsubmit: (event) => event.preventDefault() });
  #fields = new Map();
  #groups = new Map();
  #catalogue;

  /** `wrap(name, fields)` gives a group's element, or nothing to leave the group out. `save` answers as the API does. */
  constructor(catalogue, wrap, save) {
    this.#catalogue = catalogue;
    for (const about of catalogue.fields) {
      if (!this.#groups.has(about.group)) this.#groups.set(about.group, h("div.fields"));
      this.#fields.set(about.name, this.#groups.get(about.group).appendChild(h("div", { hidden: true })));
    }
    fill(
      this.element,
      [...this.#groups].map(([name, fields]) => wrap(name, fields)),
    );
    this.element.onchange = (event) => this.#change(event.target, save);
  }

  /** Only a field whose form has changed is rebuilt, so that the focus stays where it is. */
  show(settings) {
    this.settings = settings;
    for (const each of this.#catalogue.fields) {
      const applies = Object.entries(each.needs ?? {}).every(([name, values]) => values.includes(settings[name]));
      const about = applies && withChoices(each, settings, this.#catalogue, each.group === "Judge" && "as the agents'");
      let element = this.#fields.get(each.name);
      element.hidden = !about;
      if (!about) continue;
      const shape = JSON.stringify(about);
      if (element.shape !== shape) element = this.#rebuild(element, about, shape);
      const [input, value] = [element.querySelector("[name]"), settings[each.name]];
      const isBeingTyped = input === document.activeElement && ["text", "number", "textarea"].includes(input.type);
      input.indeterminate = each.group === "Judge" && value === null;
      if (!isBeingTyped) input[input.type === "checkbox" ? "checked" : "value"] = value ?? "";
    }
    for (const fields of this.#groups.values()) {
      if (fields.parentElement) fields.parentElement.hidden = [...fields.children].every((each) => each.hidden);
    }
  }

  #rebuild(old, about, shape) {
    const placeholder = { Model: "default", Judge: "as the agents'" }[about.group];
    const element = Object.assign(field({ placeholder, ...about }, this.settings[about.name]), { shape });
    const hadFocus = old.contains(document.activeElement);
    old.replaceWith(element);
    this.#fields.set(about.name, element);
    if (hadFocus) element.querySelector("[name]").focus();
    return element;
  }

  async #change(input, save) {
    this.element.querySelector(".notice")?.remove();
    const change = { [input.name]: valueOf(input) };
    if (input.name.endsWith("provider") && input.type !== "checkbox") {
      const provider = this.#catalogue.providers.find((each) => each.id === input.value);
      Object.assign(change, {
        [input.name]: input.value || null,
        [input.name.replace("provider", "model")]: provider?.models[0] ?? null,
      });
    }
    try {
      this.show((await save(change)).settings);
    } catch (error) {
      input.closest(".field").append(notice(`Not saved. ${error.message}`));
      this.show(this.settings);
    }
  }
}

/** A button that asks a model for one reply. `which()` gives its provider and model. */
export function connectionTest(which, chatId) {
  const outcome = h("span.grow", { role: "status" });
  const button = h("button", { type: "button" }, "Test the connection");
  button.onclick = async () => {
    button.disabled = true;
    fill(outcome, h("span.soft", null, "Asking… A local model loads first, and downloads on its first use."));
    const { success, message } = await post("/test_llm_configuration", which(), chatId).catch((error) => error);
    fill(outcome, notice(message, success ? "good" : "error"));
    button.disabled = false;
  };
  return h("div.row", null, button, outcome);
}
