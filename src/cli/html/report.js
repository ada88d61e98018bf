// @ts-check
// Opens, sorts and filters the rows of the report's table. Each file is one `tbody`.
{
  const table = /** @type {HTMLTableElement} */ (document.getElementById("files"));
  const filter = /** @type {HTMLInputElement} */ (document.getElementById("filter"));
  const shown = /** @type {HTMLElement} */ (document.getElementById("shown"));
  const files = Array.from(table.tBodies);
  const headings = Array.from(table.rows[0].cells);

  /** @param {HTMLTableSectionElement} file */
  const toggle = (file) => {
    const details = file.rows[1];
    const template = details.querySelector("template");
    template?.replaceWith(template.content);
    details.hidden = !details.hidden;
    file.querySelector("button")?.setAttribute("aria-expanded", String(!details.hidden));
  };

  /**
   * A cell without a figure sorts below all others.
   * @param {HTMLTableSectionElement} file
   * @param {number} column
   * @returns {number}
   */
  const figure = (file, column) => {
    const value = Number.parseFloat(file.rows[0].cells[column]?.textContent ?? "");
    return Number.isNaN(value) ? -1 : value;
  };

  /** @param {number} column */
  const sort = (column) => {
    const before = headings[column].getAttribute("aria-sort");
    const ascending = before ? before === "descending" : column === 0;
    for (const heading of headings) heading.removeAttribute("aria-sort");
    headings[column].setAttribute("aria-sort", ascending ? "ascending" : "descending");
    // The files come sorted by name.
    const keyed = files.map((file, index) => ({ file, key: column === 0 ? index : figure(file, column) }));
    keyed.sort((a, b) => (ascending ? a.key - b.key : b.key - a.key));
    for (const { file } of keyed) table.insertBefore(file, table.tFoot);
  };

  const applyFilter = () => {
    const wanted = filter.value.trim().toLowerCase();
    for (const file of files) file.hidden = !file.dataset.words?.toLowerCase().includes(wanted);
    shown.textContent = wanted ? `${files.filter((file) => !file.hidden).length} of ${files.length}` : "";
  };

  for (const file of files) file.rows[0].addEventListener("click", () => toggle(file));
  for (const [column, heading] of headings.entries()) {
    heading.querySelector("button")?.addEventListener("click", () => sort(column));
  }
  for (const reason of document.querySelectorAll("button.reason")) {
    reason.addEventListener("click", () => {
      filter.value = reason.textContent ?? "";
      applyFilter();
    });
  }
  filter.addEventListener("input", applyFilter);
  if (files.length === 1) toggle(files[0]);
}
