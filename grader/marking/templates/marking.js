// What the keys and the buttons do.

const POLL_MILLISECONDS = 5000;
const editor = $("#editor");
const fields = $("form", editor).elements;
let editing = null; // the request that the editor will complete
let held = null; // keys that wait their turn

const seenIn = (...elements) => elements.flatMap((each) => each.dataset.seen.split(" ")).filter(Boolean);
const openGroup = () => $(".group[open]");
const bank = () => $$(".bank li", openGroup() ?? (state.shown === GROUPS ? editor : view));

function number(text) {
  if (!text.trim()) return null;
  const value = Number(text.replace(",", "."));
  if (!Number.isFinite(value)) throw new Error(`Not saved. "${text}" is not a number.`);
  return value;
}

// Whom a comment would go to now.
function target() {
  if (state.shown !== GROUPS) return { work: state.shown, ...state.line };
  if (!openGroup()) throw new Error("Open a group first.");
  const members = $$(".members :checked", openGroup()).map((box) => box.value);
  return { group: openGroup().dataset.group, members };
}

function commentsHere() {
  if (!state.line) return $$("#general .given");
  const beside = chosenLine().nextElementSibling;
  return beside?.matches(".beside") ? $$(".given", beside) : [];
}

// The next student in the list, going round, who passes `wanted`.
async function move(step, wanted = () => true) {
  const listed = new Set(filtered());
  const works = step > 0 ? state.works : [...state.works].reverse();
  const at = works.findIndex((work) => work.key === state.shown);
  const others = [...works.slice(at + 1), ...works.slice(0, Math.max(at, 0))];
  const next = others.find((work) => listed.has(work) && wanted(work));
  if (next) await ask({}, next.key);
  return next;
}

async function nextUnmarked() {
  await post({}); // another marker may have done the next one
  if (!(await move(1, (work) => work.state !== "marked"))) {
    drawList();
    $("#saved").textContent = "Nobody else is left to mark";
  }
}

function chooseLine(row) {
  chosenLine()?.classList.remove("chosen");
  state.line = row ? { file: Number(row.dataset.file), line: Number(row.dataset.line) } : null;
  row?.classList.add("chosen");
  row?.scrollIntoView({ block: "nearest" });
}

function stepDown(step) {
  const rows = $$(".line, .group", view);
  const next = rows[rows.indexOf(openGroup() ?? chosenLine()) + step];
  if (next?.matches(".line")) return chooseLine(next);
  if (!next) return;
  openGroup()?.removeAttribute("open");
  next.open = true;
  next.scrollIntoView({ block: "nearest" });
}

async function saveItem(item) {
  const form = $(`.item[data-item="${CSS.escape(item)}"]`);
  const { points, text } = form?.elements ?? {};
  if (!form || [points, text].every((field) => field.value === field.defaultValue)) return;
  for (const field of [points, text]) field.sent = field.value;
  const mark = { points: number(points.value), text: text.value, seen: seenIn(form) };
  await ask({ do: "points", work: state.shown, item, ...mark });
}

async function saveItems() {
  for (const item of $$(".item").map((form) => form.dataset.item)) await saveItem(item);
}

async function finishItem(item) {
  await saveItem(item);
  const forms = $$(".item");
  const next = forms[forms.findIndex((form) => form.dataset.item === item) + 1];
  if (next) return next.elements.points.select();
  document.activeElement.blur();
  if (!$(".clash button")) await nextUnmarked();
}

function toggle(entry) {
  const here = state.line && commentsHere().find((each) => each.dataset.reusable === entry.dataset.id);
  if (here) return remove(here);
  const hasIt = !state.line && $("[aria-pressed]", entry).getAttribute("aria-pressed") === "true";
  return ask({ do: hasIt ? "take" : "give", key: entry.dataset.id, ...target() });
}

const remove = (given) => ask({ do: "comment", work: state.shown, key: given.dataset.id, seen: seenIn(given) });

function edit(title, request, { text = "", points = "", item } = {}) {
  editing = request;
  $("#editor-title").textContent = title;
  $("#editor-problem").hidden = true;
  $("#delete").hidden = !request.key;
  $("#reuse").hidden = request.do === "define" || Boolean(request.key);
  fields.reusable.checked = request.do === "define";
  $("#worth").hidden = !fields.reusable.checked;
  const givesBack = points ? points > 0 : Boolean(openGroup()?.querySelector(".cause"));
  fields.text.value = text;
  fields.sign.value = givesBack ? "1" : "-1";
  fields.points.value = Math.abs(points) || "";
  fields.onto.value = item ?? (givesBack ? "" : fields.onto.options[0].value);
  editor.showModal();
}

const place = () => (openGroup() ? "for this group" : state.line ? `on ${chosenLine().dataset.place}` : "on the whole");

function reword(given) {
  const request = { do: "comment", work: state.shown, key: given.dataset.id, seen: seenIn(given) };
  edit("Reword the comment", request, given.dataset);
}

function redefine(entry) {
  const title = `Change it for everyone who has it (${entry.dataset.uses})`;
  edit(title, { do: "define", key: entry.dataset.id, seen: seenIn(entry) }, entry.dataset);
}

async function closeEditor(change) {
  await ask({ ...editing, ...change() });
  document.activeElement.blur(); // a closed dialog keeps the focus for a moment
  editor.close();
}

function whatIsTyped() {
  if (!fields.reusable.checked) return { text: fields.text.value };
  const points = Math.abs(number(fields.points.value) ?? 0) * fields.sign.value;
  return { do: "define", text: fields.text.value, points, item: fields.onto.value };
}

function cycle(select) {
  select.selectedIndex = (select.selectedIndex + 1) % select.length;
  return refilter();
}

async function refilter() {
  drawList();
  if (state.shown !== GROUPS && !filtered().some((work) => work.key === state.shown)) await move(1);
}

const KEYS = {
  j: () => move(1),
  k: () => move(-1),
  n: nextUnmarked,
  async f() {
    if (state.shown === GROUPS) return;
    await ask({ do: "finish", work: state.shown, seen: seenIn(...$$(".item")) });
    if (!$(".clash button")) await nextUnmarked();
  },
  p: () => $(".item input")?.select(),
  c() {
    if (state.shown === GROUPS) return KEYS.r();
    const own = state.line && commentsHere().find((each) => !each.dataset.reusable);
    return own ? reword(own) : edit(`Comment ${place()}`, { do: "comment", ...target() });
  },
  r: () => edit(`Reusable comment ${place()}`, { do: "define", ...target() }),
  e: () => bank()[0]?.querySelector('[data-do="redefine"]').focus(),
  x: () => commentsHere().length && remove(commentsHere().at(-1)),
  o: () => $(".clash button", openGroup() ?? view)?.focus(),
  t: () => $("#tests")?.toggleAttribute("open"),
  g: () => (state.shown === GROUPS ? start() : ask({}, GROUPS)),
  s: () => cycle($("#section")),
  m: () => cycle($("#marked-by")),
  h() {
    sessionStorage.hideNames = state.hideNames = !state.hideNames;
    return ask();
  },
  "?": () => $("#keys").showModal(),
  ArrowDown: () => stepDown(1),
  ArrowUp: () => stepDown(-1),
  Escape: () => chooseLine(null),
};
for (let digit = 1; digit < 10; digit++) KEYS[digit] = () => bank()[digit - 1] && toggle(bank()[digit - 1]);

const BUTTONS = {
  toggle: (button) => toggle(button.parentNode),
  redefine: (button) => redefine(button.parentNode),
  reword: (button) => reword(button.parentNode),
  remove: (button) => remove(button.parentNode),
  settle: (button) => ask({ do: "settle", key: button.dataset.id, seen: seenIn(button) }),
};

// Nothing else happens while a mark that was typed cannot be saved, or it would be lost.
const act = (action) => enqueue(() => saveItems().then(action));

async function start() {
  await post({});
  const works = filtered();
  const first = works.find((work) => work.state !== "marked") ?? works[0];
  const asked = location.hash.slice(1);
  const isKnown = !state.shown && (asked === GROUPS || state.works.some((work) => work.key === asked));
  await ask({}, isKnown ? asked : (first?.key ?? ""));
}

// Keys that come while the cursor is about to move wait for it, or words would run as commands.
function holdKeysFor(step) {
  held = [];
  enqueue(async () => {
    const keys = held;
    try {
      await step();
    } finally {
      held = null;
    }
    for (const key of keys) if (!press(key) && key.length === 1) document.execCommand("insertText", false, key);
  });
}

// Returns whether the key was used.
function press(key, isRepeat = false) {
  const focus = document.activeElement;
  const field = focus.closest("input:not([type=checkbox]), textarea, select");
  if (held) {
    held.push(key);
  } else if (key === "Enter" && editor.open && !focus.closest("button")) {
    holdKeysFor(() => closeEditor(whatIsTyped));
  } else if (key === "Enter" && field?.form?.matches(".item")) {
    holdKeysFor(() => finishItem(field.form.dataset.item));
  } else if ($("dialog[open]")) {
    return false;
  } else if (field && (key === "Escape" || key === "Enter")) {
    field.blur();
  } else if (field || !Object.hasOwn(KEYS, key)) {
    return false;
  } else if ("cpr".includes(key)) {
    holdKeysFor(() => saveItems().then(KEYS[key]));
  } else if (!isRepeat || key.startsWith("Arrow")) {
    act(KEYS[key]); // f, held down, must not mark the whole class
  }
  return true;
}

addEventListener("keydown", (event) => {
  const isChord = event.ctrlKey || event.metaKey || event.altKey || (event.shiftKey && event.key === "Enter");
  if (!isChord && !event.isComposing && press(event.key, event.repeat)) event.preventDefault();
});

addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  const line = target.closest(".line");
  if (button?.dataset.key) act(KEYS[button.dataset.key]);
  else if (button?.dataset.do) act(() => BUTTONS[button.dataset.do](button));
  else if (line) chooseLine(line === chosenLine() ? null : line);
});
view.addEventListener("focusout", ({ target }) => target.closest(".item") && enqueue(saveItems));
for (const select of $$("#filters select")) {
  select.addEventListener("change", () => act(refilter) ?? select.blur());
}
addEventListener("submit", (event) => {
  event.preventDefault();
  if (editor.open) enqueue(() => editor.open && closeEditor(whatIsTyped));
});
fields.reusable.addEventListener("change", () => ($("#worth").hidden = !fields.reusable.checked));
$("#cancel").addEventListener("click", () => editor.close());
$("#keys").addEventListener("click", () => $("#keys").close());
$("#delete").addEventListener("click", () => {
  const isShared = editing.do === "define";
  if (isShared && !confirm("Take this comment from everyone who has it?")) return;
  enqueue(() => closeEditor(() => (isShared ? { do: "delete" } : { text: "" })));
});
addEventListener("hashchange", () => {
  const wanted = location.hash.slice(1);
  act(() => ask({}, wanted));
});
addEventListener("beforeunload", (event) => {
  const isTyped = $$(".item input, .item textarea").some((field) => field.value !== field.defaultValue);
  if (isTyped || editor.open) event.preventDefault();
});

$("#marker").value = sessionStorage.marker ?? $("#marker").value;
$("#marker").addEventListener("input", ({ target }) => (sessionStorage.marker = target.value));
// Only the list is redrawn, so that a change is never made to a mark that came unseen.
setInterval(() => waiting || document.hidden || enqueue(() => post({}).then(drawList)), POLL_MILLISECONDS);
enqueue(start);
