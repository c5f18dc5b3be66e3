// Keeping the keyboard's place, and what is scrolled, while a part of the page is made anew.

const CONTROLS = "a, button, input, select, summary, [tabindex]";

/** Runs `change`, and then goes to the control that is like the one that had the focus. Says whether it found one. */
export function keepingFocus(place, change) {
  const focused = [...keyed(place, CONTROLS)].find(([, each]) => each === document.activeElement)?.[0];
  const scrolled = [...keyed(place, ".scroller")].map(([key, each]) => [key, each.scrollLeft, each.scrollTop]);
  change();
  const scrollers = keyed(place, ".scroller");
  for (const [key, left, top] of scrolled) scrollers.get(key)?.scrollTo(left, top);
  const control = keyed(place, CONTROLS).get(focused);
  control?.focus({ preventScroll: true });
  return control !== undefined;
}

/** By what each is called, and by its place among those that are called the same. */
function keyed(place, selector) {
  const [found, counts] = [new Map(), new Map()];
  for (const each of place.querySelectorAll(selector)) {
    const name = each.getAttribute("href") ?? each.ariaLabel ?? (each.labels?.[0] ?? each).textContent;
    found.set(`${counts.set(name, (counts.get(name) ?? 0) + 1).get(name)} ${name}`, each);
  }
  return found;
}
