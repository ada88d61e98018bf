// @ts-check
// Works the report as a user would, and leaves what it saw in the page for html.rs.
{
  /** @param {string} selector */
  const all = (selector) => Array.from(/** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll(selector)));
  /** @param {string} selector */
  const texts = (selector) => all(selector).map((element) => element.textContent);
  const shownFiles = () => texts("tbody:not([hidden]) .file th");

  /** @param {HTMLElement | undefined} button */
  const click = (button) => {
    button?.click();
    return shownFiles();
  };

  /** @param {string} text */
  const type = (text) => {
    const filter = /** @type {HTMLInputElement} */ (document.getElementById("filter"));
    filter.value = text;
    filter.dispatchEvent(new Event("input"));
    return shownFiles();
  };

  for (const row of all(".file")) row.click();
  const loops = all("thead button").find((button) => button.textContent === "loops");
  const seen = {
    coverage: texts(".figure")[0],
    files: shownFiles(),
    functions: texts(".details:not([hidden]) .function > summary strong"),
    rejectedLines: texts(".line.rejected code"),
    models: all(".model").length,
    instances: all("figure circle").length,
    arrows: all("figure path").length,
    scripts: all("script").length,
    references: all("[src], [href]:not([href^='data:'])").length,
    byLoops: click(loops),
    byLoopsAgain: click(loops),
    byFunctionName: type("WaveFront"),
    unfiltered: type("").length,
    byReason: click(all("button.reason")[0]),
  };
  const result = Object.assign(document.createElement("script"), { id: "seen", type: "application/json" });
  result.textContent = JSON.stringify(seen).replaceAll("<", "\\u003c");
  document.body.append(result);
}
