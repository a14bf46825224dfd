// Modal forms and pop-up menus, on the browser's own dialog and popover.
import { fill, h, notice } from "./dom.js";

/** `submit(form)` does the work. If it is refused, the dialog stays open with the reason and all that was typed. */
export function openDialog(title, content, { action, submit, broad = false } = {}) {
  const problem = h("div", { hidden: true });
  const confirm = submit && h("button.primary", null, action);
  const cancel = h("button", { type: "button", onclick: () => dialog.close() }, submit ? "Cancel" : "Close");
  const heading = h("h2", { tabIndex: submit ? null : -1 }, title);
  const form = h("form.stack", null, heading, content, problem, h("footer.row", null, cancel, confirm));
  const dialog = h(broad ? "dialog.broad" : "dialog", { ariaLabel: title, onclose: () => dialog.remove() }, form);
  form.onsubmit = async (event) => {
    event.preventDefault();
    confirm.disabled = true;
    try {
      await submit(form);
      dialog.close();
    } catch (error) {
      fill(problem, notice(error.message)).hidden = false;
      problem.scrollIntoView({ block: "center" });
      if (error.name !== "Refusal") throw error;
    } finally {
      confirm.disabled = false;
    }
  };
  document.body.append(dialog);
  dialog.showModal();
}

export const confirmThen = (title, consequence, action, submit) =>
  openDialog(title, h("p.soft", null, consequence), { action, submit });

/** `actions` maps each label to what it does. */
export function openMenu(anchor, actions) {
  const choose = (act) => () => {
    menu.hidePopover();
    act();
  };
  const items = Object.entries(actions).map(([label, act]) =>
    h("button", { role: "menuitem", onclick: choose(act) }, label),
  );
  const menu = h("div.menu", { popover: "auto", role: "menu" }, items);
  menu.ontoggle = (event) => event.newState === "closed" && menu.remove();
  menu.onkeydown = (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step) return;
    event.preventDefault();
    items.at((items.indexOf(document.activeElement) + step) % items.length).focus();
  };
  document.body.append(menu);
  menu.showPopover();
  const { left, bottom } = anchor.getBoundingClientRect();
  menu.style.left = `${Math.min(left, innerWidth - menu.offsetWidth - 8)}px`;
  menu.style.top = `${Math.min(bottom + 4, innerHeight - menu.offsetHeight - 8)}px`;
  items[0].focus();
}
