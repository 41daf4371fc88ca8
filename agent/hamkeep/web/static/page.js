// Everything works without this. It adds keys, "select all", and results that arrive without a reload.
// It writes no markup of its own: each screen is the server's, swapped in.

const one = (selector, within = document) => within?.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];
const rows = () => all(".question:not(.leaving)");
const ticked = () => all(".question:not(.leaving) .tick input:checked");
const served = new Map(["main", "result"].map((id) => [id, document.getElementById(id).innerHTML]));
const PATIENCE = 10_000;
let queue = Promise.resolve(); // answers go out in the order in which they were given
let unsent = 0;
let edition = 0; // of what the user has asked, so that no late poll paints over a newer answer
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

function swap(page, id, always) {
  const [here, html] = [document.getElementById(id), page.getElementById(id).innerHTML];
  if (!always && served.get(id) === html) return;
  served.set(id, html);
  here.replaceChildren(...page.getElementById(id).childNodes);
}

function show(page, always) {
  const active = document.activeElement;
  const inside = active.closest("main, #result");
  const focused = active.id || active.closest(".question")?.id;
  const boxes = ticked().map((box) => box.id);
  const open = all("main details[open]").map((details) => details.id);
  const typed = always ? [] : all("main input[name=sender]").map((input) => [input.id, input.value]);
  swap(page, "main", always);
  swap(page, "result", always);
  for (const id of boxes) Object.assign(document.getElementById(id) ?? {}, { checked: true });
  for (const id of open) Object.assign(document.getElementById(id) ?? {}, { open: true });
  for (const [id, value] of typed) Object.assign(document.getElementById(id) ?? {}, { value });
  if (inside && !active.isConnected) {
    (document.getElementById(focused) ?? one("main")).focus({ preventScroll: true });
  }
  refreshControls();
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

function pollWhileWaiting(url, delay = 300) {
  if (!one("#result [data-waiting]")) return;
  const asked = edition;
  timer = setTimeout(async () => {
    const [response, page] = await load(url).catch(() => []);
    if (asked !== edition || (response && !response.ok)) return;
    if (page) show(page, false);
    pollWhileWaiting(url, Math.min(1.3 * delay, PATIENCE));
  }, delay);
}

async function send(url, body) {
  const request = { method: "POST", body, headers: { "X-Will-Poll": "1" } };
  const [response, page] = await load(url, request).catch(() => []);
  unsent -= 1;
  if (!page?.getElementById("result")) {
    const unreachable = "hamkeep did not answer, so this may not be saved. Reload the page to see.";
    return complain(one("[data-problem]", page ?? null)?.textContent ?? unreachable);
  }
  if (unsent && response.ok) return;
  show(page, true);
  if (response.redirected) pollWhileWaiting(response.url);
}

function focusRow(row) {
  row?.focus({ preventScroll: true });
  row?.scrollIntoView({ block: "nearest" });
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
    for (const row of answered) {
      row.classList.add("leaving");
      one(".tick input", row).checked = false;
    }
    const next = before.slice(before.indexOf(answered[0])).find((row) => !answered.includes(row));
    (next ?? rows().at(-1))?.focus({ preventScroll: true });
  }
  button.closest(".menu")?.removeAttribute("open");
  refreshControls();
  clearTimeout(timer);
  edition += 1;
  unsent += 1;
  queue = queue.then(() => send(form.action, body));
});

document.addEventListener("change", ({ target }) => {
  if (target.id === "all") for (const row of rows()) one(".tick input", row).checked = target.checked;
  if (target.id === "shortcuts") localStorage.shortcuts = target.checked ? "on" : "off";
  refreshControls();
});

document.addEventListener("click", (event) => {
  // The second half of a double click would answer the message that has just moved up.
  if (event.detail > 1 && event.target.closest("button[name=do]")) event.preventDefault();
  for (const menu of all(".menu[open]")) menu.open = menu.contains(event.target);
  if (event.target.closest("#result .close")) {
    event.preventDefault();
    edition += 1;
    one("#result").replaceChildren();
  }
});

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (key === "Escape") for (const menu of all(".menu[open]")) menu.open = false;
  const typing = target.matches("input:not([type=checkbox]), select");
  if (typing || event.ctrlKey || event.metaKey || event.altKey || localStorage.shortcuts === "off") return;
  const row = target.closest(".question:not(.leaving)");
  if (key === "j" || key === "k") {
    focusRow(rows()[row ? rows().indexOf(row) + (key === "j" ? 1 : -1) : 0]);
  } else if (/^[a-z]$/.test(key) && !event.repeat) {
    const control = `[data-key=${key}]:not(:disabled)`;
    const earlier = unsent ? null : one(`#result ${control}`); // its Undo is for the answer before
    (one(`.bulk ${control}`) ?? one(control, row) ?? earlier)?.click();
  }
});

document.documentElement.classList.add("js");
refreshControls();
pollWhileWaiting(location.href);
