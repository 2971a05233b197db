"use strict";
const panel = document.getElementById("premises");
const rowOf = (line) => line.querySelector(".row");

function clear() {
  for (const marked of document.querySelectorAll(".chosen, .premise")) marked.classList.remove("chosen", "premise");
  panel.hidden = true;
}

function mark(line, role) {
  line.classList.add(role);
  document.querySelector(`g[data-line="${line.id}"]`)?.classList.add(role);
}

function choose(line) {
  clear();
  const premises = line.dataset.premises.split(" ").map((id) => document.getElementById(id)).filter(Boolean);
  mark(line, "chosen");
  for (const premise of premises) mark(premise, "premise");
  for (const edge of document.querySelectorAll(`path[data-into="${line.id}"]`)) edge.classList.add("chosen");
  const label = line.querySelector(".label").textContent;
  panel.querySelector(".heading").textContent = premises.length ? `${label} follows from` : `${label} has no premises`;
  panel.querySelector(".rows").replaceChildren(...premises.map((premise) => {
    const copy = rowOf(premise).cloneNode(true);
    copy.dataset.line = premise.id;
    return copy;
  }));
  panel.hidden = false;
}

function activate(event) {
  const link = event.target.closest("a");
  const proxy = event.target.closest("[data-line]");
  const id = link ? link.hash.slice(1) : proxy?.dataset.line;
  const line = id ? document.getElementById(id) : event.target.closest(".row")?.closest(".line");
  if (!line) return;
  event.preventDefault();
  const inPicture = event.target.closest("svg");
  choose(line);
  if (id && !inPicture) rowOf(line).scrollIntoView({ block: "center" });
}

document.addEventListener("click", activate);
document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && event.target.matches(".row")) activate(event);
  if (event.key === "Escape") clear();
});
document.getElementById("close").addEventListener("click", clear);
for (const [id, open] of [["unfold", true], ["fold", false]]) {
  document.getElementById(id).addEventListener("click", () => {
    for (const details of document.querySelectorAll("details")) details.open = open;
  });
}
