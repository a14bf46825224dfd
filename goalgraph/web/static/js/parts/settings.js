// A chat's settings as a form that saves each change at once. Python says which settings there are.
import { fill, h, notice } from "./dom.js";
import { field, valueOf } from "./fields.js";
import { get } from "./http.js";

export const MODEL_GROUPS = ["Model", "Judge"];
export const OWN_LIMITS = ["persistence", "patience", "context_window"];
export const INHERITANCE = "A blank parameter is as the agents', unless the judge's model refuses it.";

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
  const [{ fields }, { run_types: tasks }, { providers, unreadable }] = await Promise.all(paths.map((path) => get(path)));
  const [ofModels, ofRun] = [true, false].map((side) =>
    fields.filter(({ group }) => MODEL_GROUPS.includes(group) === side),
  );
  const all = [...FIRST_FIELDS, ...ofRun, ...modelFields("Model", ""), ...modelFields("Judge", "judge_"), ...ofModels];
  return { fields: all, tasks, providers, unreadable };
}

const SWITCH = [
  { value: "true", label: "on" },
  { value: "false", label: "off" },
];
const named = (names) => names.map((name) => ({ value: name, label: name }));

/** Adds what depends on other settings: a task's rules, a provider's models. `unset` names an empty provider. */
export function withChoices(about, values, { tasks, providers }, unset) {
  const task = tasks.find((each) => each.name === values.task);
  const value = values[about.name];
  const gone = (choices) =>
    value && !choices.some((each) => each.value === value) ? [{ value, label: `${value} (not on offer)` }] : [];
  const choice = (choices, more) => ({ ...about, type: "choice", choices: [...choices, ...gone(choices)], ...more });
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
  if (about.type === "boolean" && unset) return { ...about, type: "choice", choices: [{ value: "", label: unset }, ...SWITCH] };
  if (!about.name.endsWith("model")) return about;
  const provider = providers.find((each) => each.id === values[about.name.replace("model", "provider")]);
  if (!provider) return null;
  return provider.any_model ? { ...about, type: "text", suggestions: provider.models } : choice(named(provider.models));
}

/** A setting's field, and one for each agent that plays under a value of its own instead. */
function withOwnFields(about, agents) {
  const owners = OWN_LIMITS.includes(about.name) ? agents.filter((agent) => agent[about.name] !== null) : [];
  const own = owners.map((agent) => ({
    ...about,
    name: `${about.name} ${agent.agent_id}`,
    label: `${about.label} of ${agent.agent_name}`,
    help: "Its own. Clear it to follow the chat.",
    value: agent[about.name],
  }));
  const isForJudgeToo = about.name === "context_window";
  const isFollowed = !owners.length || owners.length < agents.length || isForJudgeToo;
  return isFollowed ? [about, ...own] : own;
}

export class SettingsForm {
  element = h("form.stack", { onsubmit: (event) => event.preventDefault() });
  /** Settles when the last change is saved or refused. */
  saved = Promise.resolve();
  #agents = [];
  #fields = new Map();
  #groups;
  #catalogue;

  /** `wrap(name, fields)` gives a group's element, or nothing to leave the group out. `save` answers as the API does. */
  constructor(catalogue, wrap, save) {
    this.#catalogue = catalogue;
    this.#groups = new Map(catalogue.fields.map(({ group }) => [group, h("div.fields")]));
    fill(
      this.element,
      [...this.#groups].map(([name, fields]) => wrap(name, fields)),
    );
    this.element.onchange = (event) => (this.saved = this.#change(event.target, save));
  }

  /** Only a field whose form has changed is rebuilt, so that the focus stays where it is. */
  show(settings, agents = this.#agents) {
    [this.settings, this.#agents] = [settings, agents];
    const fields = this.#catalogue.fields.flatMap((each) => withOwnFields(each, agents));
    this.#makeRoom(fields);
    for (const { value: own, ...each } of fields) {
      const applies = Object.entries(each.needs ?? {}).every(([name, values]) => values.includes(settings[name]));
      const about = applies && withChoices(each, settings, this.#catalogue, each.group === "Judge" && "as the agents'");
      let element = this.#fields.get(each.name);
      element.hidden = !about;
      if (!about) continue;
      const shape = JSON.stringify(about);
      if (element.shape !== shape) element = this.#rebuild(element, about, shape, own ?? settings[each.name]);
      const [input, value] = [element.querySelector("[name]"), own ?? settings[each.name]];
      const isBeingTyped = input === document.activeElement && ["text", "number", "textarea"].includes(input.type);
      if (!isBeingTyped) input[input.type === "checkbox" ? "checked" : "value"] = value ?? "";
    }
    for (const fields of this.#groups.values()) {
      if (fields.parentElement) fields.parentElement.hidden = [...fields.children].every((each) => each.hidden);
    }
  }

  /** A place for each of these fields, in their order, and for no other. */
  #makeRoom(fields) {
    for (const [name, element] of this.#fields) {
      if (!fields.some((each) => each.name === name) && this.#fields.delete(name)) element.remove();
    }
    const next = new Map();
    for (const { name, group } of fields.toReversed()) {
      if (!this.#fields.has(name))
        this.#fields.set(name, this.#groups.get(group).insertBefore(h("div"), next.get(group) ?? null));
      next.set(group, this.#fields.get(name));
    }
  }

  #rebuild(old, about, shape, value) {
    const placeholder = { Model: "default", Judge: "as the agents'" }[about.group];
    const element = Object.assign(field({ placeholder, ...about }, value), { shape });
    const hadFocus = old.contains(document.activeElement);
    old.replaceWith(element);
    this.#fields.set(about.name, element);
    if (hadFocus) element.querySelector("[name]").focus();
    return element;
  }

  async #change(input, save) {
    this.element.querySelector(".notice")?.remove();
    const [name, agent_id] = input.name.split(" ");
    const change = { agent_id, [name]: valueOf(input) };
    // Another tab may have changed the provider, and a model belongs to the one that is shown beside it.
    const itsProvider = name.replace(/model$/, "provider");
    if (itsProvider !== name && input.value) change[itsProvider] = this.settings[itsProvider];
    if (/^(judge_)?provider$/.test(name)) {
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
