"use strict";

const classView = document.getElementById("class");
const studentView = document.getElementById("student");
const studentRows = [...document.getElementById("student-table").tBodies[0].rows];
let classScroll = 0;

function route() {
  const hash = decodeURIComponent(location.hash.slice(1));
  const page = document.getElementById(hash.replace(/^student\//, "page/"));
  if (page && hash.startsWith("student/")) {
    studentView.innerHTML = page.textContent;
    classView.hidden = true;
    studentView.hidden = false;
    scrollTo(0, 0);
  } else if (classView.hidden && !studentView.contains(page)) {
    studentView.hidden = true;
    classView.hidden = false;
    scrollTo(0, classScroll);
  }
}

function sortBy(heading) {
  const body = heading.closest("table").tBodies[0];
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  const numeric = heading.classList.contains("number");
  const compare = numeric ? (a, b) => a - b : new Intl.Collator([], { numeric: true }).compare;
  const keyed = [...body.rows].map((row) => {
    const cell = row.cells[heading.cellIndex];
    return [cell.dataset.value ?? cell.textContent, row];
  });
  // A blank is not a zero, so it goes last in either direction.
  keyed.sort(([a], [b]) => (a === "") - (b === "") || sign * compare(a, b));
  body.replaceChildren(...keyed.map(([, row]) => row));
  for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
}

function plain(text) {
  return text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
}

function search(query) {
  const words = plain(query).split(/\s+/);
  for (const row of studentRows) {
    const text = plain([0, 1, 3].map((column) => row.cells[column].textContent).join(" "));
    row.hidden = !words.every((word) => text.includes(word));
  }
  const shown = studentRows.filter((row) => !row.hidden).length;
  document.getElementById("found").textContent = query ? `${shown} of ${studentRows.length}` : "";
}

for (const button of classView.querySelectorAll(".sortable button")) {
  button.addEventListener("click", () => sortBy(button.parentNode));
}
document.getElementById("search").addEventListener("input", (event) => search(event.target.value));
classView.addEventListener("click", () => (classScroll = scrollY));
addEventListener("hashchange", route);
route();
