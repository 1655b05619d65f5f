// Passes what the user does to Python, and shows the HTML that comes back. It decides nothing.
"use strict";

const { body, documentElement: root } = document;
const byId = (id) => document.getElementById(id);
const shown = new Map();
let link = null;
let sent = 0;
let transfers = 0;

function showBusy() {
  body.ariaBusy = !link || link.done < sent || transfers > 0 || link.status !== "";
  byId("status").textContent = link?.status ?? "";
}

function send(name, value) {
  if (!link) return;
  link.action = [++sent, name, value];
  showBusy();
}

// A panel that is replaced keeps the keyboard's focus, its open sections and its place in a list.
function showPanels() {
  for (const [id, html] of link.panels instanceof Map ? link.panels : Object.entries(link.panels)) {
    if (shown.get(id) === html) continue;
    shown.set(id, html);
    const panel = byId(id);
    const focused = panel.contains(document.activeElement) && document.activeElement.id;
    const opened = [...panel.querySelectorAll("details[open]")].map((node) => node.id);
    const scrolled = panel.querySelector(".list")?.scrollTop;
    panel.innerHTML = html;
    for (const name of opened) byId(name)?.setAttribute("open", "");
    panel.querySelector(".list")?.scrollTo(0, scrolled ?? 0);
    if (focused) (byId(focused) ?? panel.querySelector("button"))?.focus({ preventScroll: true });
    if (id === "problem" && html) {
      panel.scrollIntoView({ block: "nearest" });
      panel.querySelector(".question button")?.focus();
    }
  }
  root.lang = document.querySelector("[data-lang]").dataset.lang;
}

function setTheme(isDark) {
  root.dataset.theme = isDark ? "dark" : "light";
  if (link) link.is_dark = isDark;
}

async function transferring(work) {
  transfers += 1;
  showBusy();
  try {
    await work;
  } catch {
    body.classList.add("is-lost");
  } finally {
    transfers -= 1;
    showBusy();
  }
}

function upload(file) {
  const request = new XMLHttpRequest();
  const bar = byId("progress");
  request.upload.onprogress = (event) => (bar.value = event.loaded / event.total || 0);
  request.upload.onloadend = () => bar.removeAttribute("value");
  request.open("POST", `upload?${new URLSearchParams({ name: file.name, size: file.size })}`);
  request.send(file.size > Number(body.dataset.mostBytes) ? null : file);
  return new Promise((resolve, reject) => Object.assign(request, { onload: resolve, onerror: reject }));
}

// A plain link would show no progress, and would save an error as the file.
async function download(name) {
  const response = await fetch(name);
  if (!response.ok) return;
  const href = URL.createObjectURL(await response.blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

document.addEventListener("change", ({ target }) => {
  if (target.type === "file") {
    if (target.files.length) transferring(upload(target.files[0]));
    target.value = "";
  } else if (target.name && target.type !== "search") {
    // A menu may return to what Python last sent, so its panel must be drawn anew.
    shown.delete(target.closest("div[id]").id);
    send(target.name, target.value);
  }
});

document.addEventListener("click", (event) => {
  const target = event.target.closest("button, a[download]");
  if (!target) return;
  if (target.matches("a")) {
    event.preventDefault();
    transferring(download(target.getAttribute("href")));
  } else if ("open" in target.dataset) {
    byId("file").click();
  } else if ("themeSwitch" in target.dataset) {
    setTheme(root.dataset.theme !== "dark");
  } else if (target.dataset.copy) {
    const code = byId(target.dataset.copy).textContent;
    navigator.clipboard.writeText(code).then(() => (target.textContent = target.dataset.done));
  } else if (target.name) {
    send(target.name, target.value);
  }
});

document.addEventListener("keydown", (event) => {
  const { target } = event;
  const key = event.key.toLowerCase();
  const isTyping = target.matches("input:not([type=checkbox])");
  const withControl = event.ctrlKey || event.metaKey;
  if (event.isComposing) return;
  if (key === "enter" && target.type === "search") send("search", target.value);
  else if (key === "escape" && byId("select-nothing")) send("select", "nothing");
  else if (isTyping) return;
  else if (key === "/") byId("field-search")?.select();
  else if (key === "delete" && byId("leave-out-")) send("leave-out", "");
  else if (withControl && key === "z") send(event.shiftKey ? "redo" : "undo", "");
  else if (withControl && key === "y") send("redo", "");
  else return;
  event.preventDefault();
});

document.addEventListener("pointermove", ({ clientX: x, clientY: y }) => {
  const across = x > innerWidth / 2 ? "calc(-100% - 14px)" : "14px";
  const down = y > innerHeight / 2 ? "calc(-100% - 14px)" : "14px";
  byId("tip").style.cssText = `left: ${x}px; top: ${y}px; translate: ${across} ${down}`;
});

for (const kind of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(kind, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    body.classList.toggle("is-dropping", kind === "dragover");
    if (kind === "drop" && event.dataTransfer.files.length) transferring(upload(event.dataTransfer.files[0]));
  });
}

async function start() {
  const darkness = matchMedia("(prefers-color-scheme: dark)");
  darkness.onchange = () => setTheme(darkness.matches);
  setTheme(darkness.matches);
  Bokeh.set_log_level("warn");
  const places = body.dataset.plots.split(" ").map((name) => byId(`${name}_plot`));
  const socket = `ws://${location.host}${location.pathname}ws`;
  await Bokeh.embed.add_document_from_session(socket, body.dataset.session, body, places);
  const [board] = Bokeh.documents;
  link = board.get_model_by_name("link");
  const { panels, tip, status, done } = link.properties;
  panels.change.connect(showPanels);
  tip.change.connect(() => (byId("tip").innerHTML = link.tip));
  status.change.connect(showBusy);
  done.change.connect(() => (showPanels(), showBusy()));
  board.on_event("connection_lost", () => body.classList.add("is-lost"));
  setTheme(root.dataset.theme === "dark");
  showPanels();
  showBusy();
}

start();
