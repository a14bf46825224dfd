// Modal forms and pop-up menus, on the browser's own dialog and popover.
import { fill, h, notice } from "./dom.js";

/**
 * `submit(form, signal)` does the work. If it is refused, the dialog stays open with the reason and all that was typed.
 * Cancel and Escape always mean that nothing was done. So they are off while the work is under way, unless it is
 * `abortable`: then they abort `signal`.
 */
export function openDialog(title, content, { action, submit, abortable = false, broad = false } = {}) {
  const problem = h("div", { hidden: true });
  const confirm = submit && h("button.primary", null, action);
  const cancel = h("button", { type: "button", onclick: () => dialog.close() }, submit ? "Cancel" : "Close");
  const heading = h("h2", { tabIndex: submit ? null : -1 }, title);
  const form = h("form.stack", null, heading, content, problem, h("footer.row", null, cancel, confirm));
  const dialog = h(broad ? "dialog.broad" : "dialog", { ariaLabel: title }, form);
  const work = new AbortController();
  function setBusy(isBusy) {
    confirm.disabled = isBusy;
    confirm.classList.toggle("busy", isBusy);
    cancel.disabled = isBusy && !abortable;
    dialog.setAttribute("closedby", cancel.disabled ? "none" : "closerequest");
  }
  // For a browser that does not know `closedby`.
  dialog.addEventListener("cancel", (event) => cancel.disabled && event.preventDefault());
  dialog.onclose = () => {
    work.abort();
    dialog.remove();
  };
  form.onsubmit = async (event) => {
    event.preventDefault();
    problem.hidden = true;
    setBusy(true);
    try {
      await submit(form, work.signal);
      dialog.close();
    } catch (error) {
      if (work.signal.aborted) return;
      fill(problem, notice(error.message)).hidden = false;
      problem.scrollIntoView({ block: "center" });
      if (error.name !== "Refusal") throw error;
    } finally {
      setBusy(false);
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
