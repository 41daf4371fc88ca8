// Everything works without this. It adds keys, "select all", and results that arrive without a reload.
// It writes no markup of its own: each screen is the server's, swapped in.

const one = (selector, within = document) => within?.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];
const rows = () => all(".question:not(.leaving)");
const ticked = () => all(".question:not(.leaving) .tick input:checked");
const REGIONS = ["undo", "warnings", "main", "result"];
const served = new Map(REGIONS.map((id) => [id, document.getElementById(id).innerHTML]));
const PATIENCE = 10_000;
let queue = Promise.resolve(true); // answers go out in order. It yields whether the last one was taken
let unsent = 0;
let edition = 0; // of what the user has asked, so that no late poll paints over a newer answer
let byKey = false; // whether the last press of a control came from the keyboard
let timer;

function refreshControls() {
  if (!one("#all")) return;
  const count = ticked().length;
  one("#all").checked = count > 0 && count === rows().length;
  one("#all").indeterminate = count > 0 && count < rows().length;
  one("#ticked").textContent = count ? `${count} selected` : "Select all";
  for (const button of all(".bulk button")) button.disabled = !count;
  one("#shortcuts").checked = localStorage.shortcuts !== "off";
}

// For Back and for a reload. Ticks are kept by message, since the list may have changed by then.
function remember(url = location.href) {
  history.replaceState({ ticks: ticked().map((box) => box.id) }, "", url);
}

function tick(ids) {
  for (const box of all(".question:not(.leaving) .tick input")) box.checked = ids.includes(box.id);
  refreshControls();
}

function swap(page, id, always) {
  const [here, html] = [document.getElementById(id), page.getElementById(id).innerHTML];
  if (!always && served.get(id) === html) return;
  served.set(id, html);
  here.replaceChildren(...page.getElementById(id).childNodes);
}

function show(page, always, regions = REGIONS) {
  const active = document.activeElement;
  const row = active.closest(".question");
  const boxes = ticked().map((box) => box.id);
  const open = all("main details[open]").map((details) => details.id);
  const fields = always ? [] : all("main :is(input[name=sender], input[type=search], select)");
  const typed = fields.map((field) => [field.id, field.value]);
  for (const id of regions) swap(page, id, always);
  for (const id of open) Object.assign(document.getElementById(id) ?? {}, { open: true });
  for (const [id, value] of typed) Object.assign(document.getElementById(id) ?? {}, { value });
  tick(boxes);
  if (!active.isConnected) {
    (document.getElementById(active.id || row?.id) ?? one("main")).focus({ preventScroll: true });
  }
  // The rows above it may have gone, or a notice may have come up over it.
  const focused = document.activeElement.closest(".question");
  if (always && focused && (byKey || !isInView(focused))) reveal(focused);
}

function complain(text) {
  const line = Object.assign(document.createElement("p"), { className: "lines failure", textContent: text });
  const box = document.createElement("div");
  box.append(line);
  one("#result").replaceChildren(box);
  served.delete("result");
  for (const row of all(".leaving")) row.classList.remove("leaving");
  refreshControls();
}

async function load(url, options) {
  const response = await fetch(url, { signal: AbortSignal.timeout(PATIENCE), ...options });
  return [response, new DOMParser().parseFromString(await response.text(), "text/html")];
}

// For as long as an answer waits or a warning shows. A warning alone leaves the list as the user has it.
function poll(delay = 300) {
  clearTimeout(timer);
  const waiting = one("#result [data-waiting]");
  if (!waiting && !one("#warnings .warning")) return;
  const asked = edition;
  timer = setTimeout(async () => {
    const [response, page] = await load(location.href).catch(() => []);
    if (asked !== edition || (response && !response.ok)) return;
    if (page) show(page, false, waiting ? REGIONS : ["warnings"]);
    poll(Math.min(1.3 * delay, PATIENCE));
  }, delay);
}

async function send(url, body) {
  const request = { method: "POST", body, headers: { "X-Will-Poll": "1" } };
  const [response, page] = await load(url, request).catch(() => []);
  if (!page?.getElementById("result")) {
    const unreachable = "hamkeep did not answer, so this may not be saved. Reload the page to see.";
    complain(one("[data-problem]", page ?? null)?.textContent ?? unreachable);
    return false;
  }
  show(page, true, unsent > 1 && response.ok ? ["undo"] : REGIONS);
  remember(response.url);
  return response.ok;
}

// `job` runs once all before it are answered, and is told whether the last of them was taken.
function enqueue(job) {
  const follows = unsent > 0;
  clearTimeout(timer);
  edition += 1;
  unsent += 1;
  queue = queue.then(async (taken) => {
    const outcome = await job(taken || !follows);
    unsent -= 1;
    if (!unsent) poll();
    return outcome;
  });
}

function undoLastAnswer() {
  enqueue(async (taken) => {
    const button = one("#undo button");
    // After an answer that failed, this would undo the one before it.
    if (button && taken) return send(button.form.action, new URLSearchParams(new FormData(button.form, button)));
    const [, page] = taken ? await load(location.href).catch(() => []) : [];
    if (page?.getElementById("result")) show(page, true); // the answer before left the showing to this one
    return false;
  });
}

// Whether its heading shows, between the bar at the top and the notice at the bottom.
function isInView(row) {
  const { top, bottom } = one("h2", row).getBoundingClientRect();
  const end = Math.min(innerHeight, one("#result").getBoundingClientRect().top);
  return bottom > one(".bulk").getBoundingClientRect().bottom && top < end;
}

function reveal(row) {
  if (!row) return;
  const [above, below] = [one(".bulk"), one("#result")].map((bar) => bar.offsetHeight + 12);
  document.documentElement.style.scrollPaddingBlock = `${above}px ${below}px`;
  row.scrollIntoView({ block: "nearest" });
  if (!isInView(row)) row.scrollIntoView({ block: "start" }); // it is taller than the window
}

function focusRow(row) {
  row?.focus({ preventScroll: true });
  reveal(row);
}

document.addEventListener("submit", (event) => {
  const [form, button] = [event.target, event.submitter];
  if (button?.name !== "do") return;
  event.preventDefault();
  const body = new URLSearchParams(new FormData(form, button));
  const own = button.closest(".question");
  const answered = own ? [own] : button.closest(".bulk") ? ticked().map((box) => box.closest(".question")) : [];
  if (answered.length) {
    const before = rows();
    const focused = document.activeElement.closest(".question");
    for (const row of answered) {
      row.classList.add("leaving");
      one(".tick input", row).checked = false;
    }
    const onwards = before.slice(before.indexOf(own ?? (before.includes(focused) ? focused : answered[0])));
    const next = onwards.find((row) => !answered.includes(row)) ?? rows().at(-1);
    next?.focus({ preventScroll: true });
    if (!own || byKey) reveal(next); // under a pointer, the page keeps still
  }
  button.closest(".menu")?.removeAttribute("open");
  refreshControls();
  enqueue(() => send(form.action, body));
});

document.addEventListener("change", ({ target }) => {
  if (target.type !== "checkbox") return;
  if (target.id === "all") for (const row of rows()) one(".tick input", row).checked = target.checked;
  if (target.id === "shortcuts") localStorage.shortcuts = target.checked ? "on" : "off";
  refreshControls();
  remember();
});

document.addEventListener("click", (event) => {
  byKey = event.detail === 0;
  // The second half of a double click would answer the message that has just moved up.
  if (event.detail > 1 && event.target.closest("button[name=do]")) event.preventDefault();
  for (const menu of all(".menu[open]")) menu.open = menu.contains(event.target);
  const close = event.target.closest("#result .close");
  if (close) {
    event.preventDefault();
    edition += 1;
    one("#result").replaceChildren();
    remember(close.href);
    poll();
  }
});

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (key === "Escape") for (const menu of all(".menu[open]")) menu.open = false;
  const typing = target.matches("input:not([type=checkbox]), select");
  if (typing || event.ctrlKey || event.metaKey || event.altKey || localStorage.shortcuts === "off") return;
  const row = target.closest(".question:not(.leaving)");
  if (key === "j" || key === "k") {
    const next = row && rows()[rows().indexOf(row) + (key === "j" ? 1 : -1)];
    focusRow(row ? next : (rows().find(isInView) ?? rows()[0]));
  } else if (event.repeat || !/^[a-z]$/.test(key)) {
    return;
  } else if (key === "u") {
    undoLastAnswer();
  } else if (ticked().length && "gsab".includes(key)) {
    one(`.bulk [data-key=${key}]`)?.click();
  } else if (one(`[data-key=${key}]`, row)) {
    // No key acts on a message that is out of sight: it brings the message back.
    if (isInView(row)) one(`[data-key=${key}]`, row).click();
    else reveal(row);
  }
});

// A page that the browser kept for Back still lists what has been answered since.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

document.documentElement.classList.add("js");
tick(history.state?.ticks ?? []);
poll();
