// Keeps the page current, and says how old its data is.
const REFRESH_EVERY = 10_000, ANSWER_WITHIN = 20_000, TOO_OLD = 40_000;
const main = document.querySelector("main");
let collectedAt; // by this browser's clock
let unanswered = false;

// A time in the browser's zone, in the styles that the server uses for UTC.
function formatTime(millis, style) {
  const local = new Date(millis - new Date(millis).getTimezoneOffset() * 60_000).toISOString().replace("T", " ");
  return local.slice(style === "date" ? 0 : 11, style === "minute" ? 16 : 19);
}

function localize(root) {
  for (const time of root.querySelectorAll("[data-at]")) time.textContent = formatTime(+time.dataset.at, time.dataset.style);
  root.querySelector(".zone").textContent = Intl.DateTimeFormat().resolvedOptions().timeZone;
}

function showAge() {
  const age = Date.now() - collectedAt, seconds = Math.max(Math.round(age / 1000), 0);
  const brief = seconds < 120 ? `${seconds}s` : seconds < 7200 ? `${Math.floor(seconds / 60)}m` : `${Math.floor(seconds / 3600)}h`;
  document.getElementById("age").textContent = `Data is ${brief} old`;

  const outdated = unanswered || age > TOO_OLD, alert = document.getElementById("outdated");
  const warning = `${unanswered ? "The exporter does not answer. " : ""}This page is out of date: it shows ${formatTime(+main.dataset.collected, "date")}.`;
  if (alert.textContent !== warning) alert.textContent = warning; // or a screen reader would repeat it
  alert.hidden = !outdated;
  document.body.classList.toggle("outdated", outdated);
}

// Makes node like fresh, and touches only what differs, so that focus and selection stay.
// Children are matched by their data-key or, if they have none, by their order.
function patch(node, fresh) {
  if (node.nodeType !== Node.ELEMENT_NODE) {
    if (node.data !== fresh.data) node.data = fresh.data;
    return;
  }
  for (const name of node.getAttributeNames()) if (!fresh.hasAttribute(name)) node.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (node.getAttribute(name) !== value) node.setAttribute(name, value);

  const keyOf = (child) => child.nodeName + " " + (child.dataset?.key ?? "");
  const unused = new Map();
  for (const child of node.childNodes) unused.set(keyOf(child), [...(unused.get(keyOf(child)) ?? []), child]);
  const children = [...fresh.childNodes].map((wanted) => {
    const child = unused.get(keyOf(wanted))?.shift();
    if (child) patch(child, wanted);
    return child ?? wanted;
  });
  for (const child of [...unused.values()].flat()) child.remove();

  // A node that is moved loses focus and selection, so the others move around the one that has them.
  const inUse = (child) => child.contains(document.activeElement) || child.contains(getSelection().anchorNode);
  let next = node.firstChild;
  for (const child of children) {
    if (child === next || (child.parentNode === node && inUse(child))) next = child.nextSibling;
    else node.insertBefore(child, next);
  }
}

// Runs change, and scrolls so that the rows and sections in view stay where they were.
function keepingPlace(change) {
  const below = document.querySelector("header").offsetHeight;
  const inView = [...main.querySelectorAll("[data-key]")].map((e) => [e, e.getBoundingClientRect().top]).filter(([, top]) => top >= below && top < innerHeight);
  const scrolled = scrollY > 0;
  change();
  // A row that has itself changed places would drag the view along, so the median decides.
  const moves = inView.filter(([e]) => e.isConnected).map(([e, top]) => e.getBoundingClientRect().top - top).sort((a, b) => a - b);
  if (scrolled && moves.length > 0) scrollBy(0, moves[moves.length >> 1]);
}

let refreshing = false;
async function refresh() {
  if (document.hidden || refreshing) return;
  refreshing = true;
  let fresh;
  try {
    const response = await fetch(location.href, { signal: AbortSignal.timeout(ANSWER_WITHIN) });
    // The error page of a proxy may have a main element too.
    fresh = new DOMParser().parseFromString(await response.text(), "text/html").querySelector("main[data-collected]");
  } catch {}
  refreshing = false;
  unanswered = !fresh;
  if (fresh) {
    collectedAt = Date.now() - fresh.dataset.age;
    document.title = fresh.ownerDocument.title;
    localize(fresh);
    keepingPlace(() => patch(main, fresh));
    showReadout();
  }
  showAge();
}

collectedAt = Date.now() - main.dataset.age;
localize(main);
showAge();
setInterval(showAge, 1000);
setInterval(refresh, REFRESH_EVERY);
document.addEventListener("visibilitychange", refresh);
// After Back, the box would hold the search that came next.
addEventListener("pageshow", (event) => event.persisted && document.forms[0].reset());
