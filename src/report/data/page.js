// Conveniences only: the page reads the same without them.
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

// Every word must be in a cell's id. Tiles stay in place, so that the grid keeps its shape.
document.getElementById("filter").addEventListener("input", (event) => {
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

// A log's end is what matters. The event does not bubble, so it is caught on its way down.
addEventListener("toggle", ({ target }) => {
  const log = target.matches("details.ending") && target.querySelector("pre");
  if (log) log.scrollTop = log.scrollHeight;
}, true);
