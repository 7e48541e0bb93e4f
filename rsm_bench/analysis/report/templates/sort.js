// Sort a table by the clicked heading. Empty cells go last in both directions.
document.addEventListener("click", (event) => {
  const heading = event.target.closest("th");
  if (!heading?.querySelector("button")) return;
  const ascending = heading.getAttribute("aria-sort") !== "ascending";
  for (const other of heading.parentNode.children) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");

  const numeric = heading.classList.contains("n");
  const key = (row) => {
    const text = row.cells[heading.cellIndex].textContent;
    return numeric ? parseFloat(text.replace("−", "-").replace("<0.001", "0")) : text;
  };
  const empty = (value) => value === "" || Number.isNaN(value);
  const collator = new Intl.Collator("en", { numeric: true });
  const order = (a, b) => (numeric ? a - b : collator.compare(a, b)) * (ascending ? 1 : -1);

  const body = heading.closest("table").tBodies[0];
  const rows = Array.from(body.rows, (row) => [key(row), row]);
  rows.sort(([a], [b]) => empty(a) - empty(b) || order(a, b));
  body.append(...rows.map(([, row]) => row));
});
