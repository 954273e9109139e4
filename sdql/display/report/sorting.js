// A click on a heading sorts by that column, and another turns the order round.
for (const heading of document.querySelectorAll("table.sortable th")) {
  heading.addEventListener("click", () => {
    const table = heading.closest("table");
    const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");

    const isNumber = heading.classList.contains("number");
    const keyed = Array.from(table.tBodies[0].rows, (row) => {
      const cell = row.cells[heading.cellIndex];
      const key = isNumber ? parseFloat(cell.dataset.key?.replace("inf", "Infinity")) : cell.textContent;
      return { row, key };
    });
    const compare = isNumber ? (a, b) => a - b : new Intl.Collator("en", { numeric: true }).compare;
    // An undefined figure comes last in either order.
    keyed.sort((a, b) => Number.isNaN(a.key) - Number.isNaN(b.key) || sign * compare(a.key, b.key) || 0);
    table.tBodies[0].append(...keyed.map(({ row }) => row));
  });
}
