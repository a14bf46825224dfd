// What every page has: the theme, the menu on a narrow screen, and a word when something fails.
import { dismissFailure, toast } from "./parts/toast.js";

const root = document.documentElement;
const [theme, menu] = ["theme", "menu"].map((id) => document.getElementById(id));

function nextTheme() {
  const [system, other] = matchMedia("(prefers-color-scheme: dark)").matches ? ["dark", "light"] : ["light", "dark"];
  return { system: other, [other]: system }[root.dataset.theme] ?? "system";
}

const nameTheme = () => (theme.title = theme.ariaLabel = `Theme: ${root.dataset.theme}. Switch to ${nextTheme()}`);
nameTheme();
theme.onclick = () => {
  localStorage.setItem("theme", (root.dataset.theme = nextTheme()));
  nameTheme();
};

menu.onclick = () => (menu.ariaExpanded = String(menu.ariaExpanded === "false"));
document.getElementById("sidebar").addEventListener("click", () => (menu.ariaExpanded = "false"));

// A failure is about the last attempt, so the next one takes it away.
addEventListener("click", (event) => event.target.closest("button, a") && dismissFailure(), { capture: true });
for (const attempt of ["submit", "change"]) addEventListener(attempt, dismissFailure, { capture: true });

// An action need not catch its own refusal: the server's sentence is shown here.
addEventListener("unhandledrejection", (event) => {
  toast(event.reason.message, { failed: true });
  if (event.reason.name === "Refusal") event.preventDefault();
});
