// Keeps the page current, unless it is hidden or someone is working in it.
async function refresh() {
  const main = document.querySelector("main");
  if (document.hidden || main.querySelector(":focus-visible") || !getSelection().isCollapsed) return;
  let fresh;
  try {
    const response = await fetch(location.href, { signal: AbortSignal.timeout(30000) });
    fresh = new DOMParser().parseFromString(await response.text(), "text/html").querySelector("main");
  } catch {}
  document.getElementById("offline").hidden = Boolean(fresh);
  if (!fresh) return;
  const scrolled = [...main.querySelectorAll(".scroll")].map((table) => table.scrollLeft);
  main.replaceWith(fresh);
  fresh.querySelectorAll(".scroll").forEach((table, i) => (table.scrollLeft = scrolled[i] ?? 0));
}

(function later() {
  setTimeout(() => refresh().finally(later), 10000);
})();
