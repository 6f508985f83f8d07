// Filters the findings. The filters are kept in the address after the #, so that a filtered page can be linked to.
// This script never makes markup from text.
"use strict";

(() => {
  const filters = document.getElementById("filters");
  if (!filters) return;

  const section = document.getElementById("findings");
  const count = document.getElementById("count");
  const selects = [...filters.querySelectorAll("select")];
  const search = filters.querySelector("input");
  const controls = [...selects, search];
  const findings = [...section.querySelectorAll(".finding")].map((element) => ({
    element,
    data: { ...element.dataset },
    text: element.textContent.toLowerCase(),
  }));

  function applyFilters() {
    const chosen = selects.filter((select) => select.value).map((select) => [select.name, select.value]);
    const words = search.value.toLowerCase().split(/\s+/);
    let shown = 0;
    for (const { element, data, text } of findings) {
      const matches =
        chosen.every(([name, value]) => data[name] === value) && words.every((word) => text.includes(word));
      element.toggleAttribute("hidden", !matches);
      if (matches) shown += 1;
    }
    count.textContent = shown === findings.length ? shown : `${shown} of ${findings.length}`;
    filters.classList.toggle("in-use", shown < findings.length);
    document.getElementById("no-match").hidden = shown > 0;
  }

  function setFilters(values) {
    for (const control of controls) {
      const value = values.get(control.name) ?? "";
      // A team's link must not show every team's findings on the day when that team has none.
      if (control !== search && ![...control.options].some((option) => option.value === value)) {
        control.add(new Option(value, value));
      }
      control.value = value;
    }
    applyFilters();
  }

  function writeAddress() {
    const chosen = controls.filter((control) => control.value).map((control) => [control.name, control.value]);
    history.replaceState(null, "", `#${new URLSearchParams(chosen)}`);
  }

  function goTo(element) {
    element.scrollIntoView();
    element.focus({ preventScroll: true });
  }

  // The address names an element, or holds filters, or is empty.
  function readAddress() {
    const fragment = location.hash.slice(1);
    const target = fragment && document.getElementById(fragment);
    if (target) {
      if (target.hidden) setFilters(new URLSearchParams());
      goTo(target);
      return;
    }
    setFilters(new URLSearchParams(fragment));
    if (fragment) goTo(section);
  }

  for (const link of document.querySelectorAll("a.filter")) {
    link.href = `#${new URLSearchParams({ ...link.dataset })}`;
    // A link to the present address causes no hashchange.
    link.addEventListener("click", () => {
      if (link.hash === location.hash) goTo(section);
    });
  }
  filters.addEventListener("input", () => {
    applyFilters();
    writeAddress();
    // The filters stay in sight while the list scrolls, and a new list is read from its top.
    if (section.getBoundingClientRect().top < 0) section.scrollIntoView();
  });
  document.getElementById("clear").addEventListener("click", () => {
    setFilters(new URLSearchParams());
    writeAddress();
  });
  window.addEventListener("hashchange", readAddress);

  filters.hidden = false;
  readAddress();
})();
