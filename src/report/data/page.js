// These are conveniences. The page shows everything without a script.
"use strict";
const root = document.documentElement;
root.classList.add("has-script");

function reveal() {
  const target = document.getElementById(location.hash.slice(1));
  if (!target) return;
  for (let node = target; node; node = node.parentElement) {
    if (node.tagName === "DETAILS") node.open = true;
  }
  target.scrollIntoView();
}
addEventListener("hashchange", reveal);
reveal();

// A cell matches if its id has every word. Tiles are dimmed and not hidden, so that the grid keeps its shape.
document.getElementById("filter")?.addEventListener("input", (event) => {
  const words = event.target.value.toLowerCase().split(/\s+/).filter(Boolean);
  for (const node of document.querySelectorAll("[data-cell]")) {
    const cells = node.dataset.cell.toLowerCase().split(" ");
    node.classList.toggle("filtered", !cells.some((cell) => words.every((word) => cell.includes(word))));
  }
  for (const rest of document.querySelectorAll("details.rest")) rest.open = words.length > 0;
});

document.getElementById("theme").addEventListener("click", () => {
  const dark = getComputedStyle(root).colorScheme === "dark";
  root.dataset.theme = dark ? "light" : "dark";
});

addEventListener("click", async ({ target }) => {
  if (!target.matches("button.copy")) return;
  const code = target.previousElementSibling;
  try {
    await navigator.clipboard.writeText(code.textContent);
    target.textContent = "Copied";
  } catch {
    // Only pages from a file or over HTTPS may write the clipboard.
    getSelection().selectAllChildren(code);
    target.textContent = "Selected";
  }
  setTimeout(() => (target.textContent = "Copy"), 1500);
});

// Scrolls a log to its end when it is opened. The toggle event does not bubble, so the listener captures it.
addEventListener("toggle", ({ target }) => {
  const log = target.matches("details.ending") && target.querySelector("pre");
  if (log) log.scrollTop = log.scrollHeight;
}, true);
