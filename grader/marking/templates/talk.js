"use strict";
// Talking to the server, and drawing what it answers.

const $ = (selector, within = document) => within.querySelector(selector);
const $$ = (selector, within = document) => [...within.querySelectorAll(selector)];
const GROUPS = "groups";
const view = $("#view");
const state = { works: [], shown: "", line: null, hideNames: sessionStorage.hideNames === "true" };
let queue = Promise.resolve();
let waiting = 0;

// Steps run in order, each on the page that the last one left, so no fast keystroke is lost.
function enqueue(step) {
  document.body.dataset.waiting = ++waiting;
  queue = queue.then(step).catch(complain).finally(() => (document.body.dataset.waiting = --waiting));
}

function complain(error) {
  const box = $("#editor").open ? $("#editor-problem") : $("#problem");
  box.textContent = error.message;
  box.hidden = false;
  $("#saved").textContent = "";
}

async function post(body) {
  const settings = { hide_names: state.hideNames, by: $("#marker").value };
  const request = { method: "POST", body: JSON.stringify({ ...settings, ...body }) };
  const response = await fetch(location.search, request).catch(() => null);
  const answer = await response?.json().catch(() => null);
  if (!answer || answer.error) {
    const why = answer?.error ?? "grader mark is not answering. Start it again, and open its new address.";
    throw new Error(body.do ? `Not saved. ${why}` : why);
  }
  state.works = answer.works;
  return answer;
}

// Make a change, if one is given, and show the result.
async function ask(change = {}, show = state.shown) {
  const { html } = await post({ ...change, show });
  $("#problem").hidden = true;
  $("#saved").textContent = change.do ? "Saved" : "";
  const restore = show === state.shown ? remember(change) : () => (state.line = null);
  state.shown = show;
  history.replaceState(null, "", `#${show}`);
  view.innerHTML = html ?? "<p>There is nothing to mark in this batch.</p>";
  restore();
  drawList();
  $('#works [aria-current="true"]')?.scrollIntoView({ block: "nearest" });
}

// What the marker has scrolled to, opened, unticked or half typed outlasts a redraw.
function remember(change) {
  const scrolled = [...view.children].map((part) => part.scrollTop);
  const opened = $$("details[id][open]", view).map((each) => each.id);
  const unticked = $$(".members input:not(:checked)", view).map((each) => each.id);
  const field = document.activeElement.closest(".item input, .item textarea");
  const typed = field && field.value !== field.defaultValue && field.value !== field.sent;
  const { selectionStart, selectionEnd } = field ?? {};
  const { item, seen } = field?.form.dataset ?? {};
  return () => {
    for (const id of opened) document.getElementById(id)?.setAttribute("open", "");
    for (const id of unticked) document.getElementById(id)?.click();
    scrolled.forEach((top, at) => view.children[at]?.scrollTo(0, top));
    chosenLine()?.classList.add("chosen");
    const again = field && document.getElementById(field.id);
    if (!again) return;
    again.focus();
    if (typed) again.value = field.value;
    if (typed && item !== change.item) again.form.dataset.seen = seen;
    again.setSelectionRange(selectionStart, selectionEnd);
  };
}

function chosenLine() {
  return state.line && $(`.line[data-file="${state.line.file}"][data-line="${state.line.line}"]`);
}

function filtered() {
  const [section, marker] = [$("#section").value, $("#marked-by").value];
  return state.works.filter(
    (work) => (!section || work.sections.includes(section)) && (!marker || work.markers.includes(marker)),
  );
}

function offer(select, names) {
  const known = new Set([...select.options].map((option) => option.value));
  for (const name of new Set(names.sort())) if (!known.has(name)) select.add(new Option(name, name));
}

function drawList() {
  offer($("#section"), state.works.flatMap((work) => work.sections));
  offer($("#marked-by"), state.works.flatMap((work) => work.markers));
  const works = filtered();
  const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
  const rows = works.map((work) => {
    const link = element("a", { href: `#${work.key}`, title: `${work.name}: ${work.state}`, tabIndex: -1 });
    link.dataset.state = work.state;
    link.setAttribute("aria-current", work.key === state.shown);
    link.append(element("span", { className: "name", textContent: work.name }));
    link.append(element("span", { className: "marks", textContent: work.points }));
    const row = element("li");
    row.append(link);
    return row;
  });
  $("#works").replaceChildren(...rows);
  const count = (wanted) => works.filter((work) => work.state === wanted).length;
  Object.assign($("#progress"), { max: works.length || 1, value: count("marked") });
  const trouble = [[count("clash"), "in a clash"], [count("changed"), "changed since"]];
  $("#done").textContent = [
    `${count("marked")} of ${works.length} marked`,
    ...trouble.filter(([many]) => many).map((words) => words.join(" ")),
  ].join(", ");
  $("#hide").setAttribute("aria-pressed", state.hideNames);
}
