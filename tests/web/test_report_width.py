"""The report on a phone."""

from contextlib import closing
from pathlib import Path

import unmine

BROKEN_OR_OUTSIDE = r"""() => {
  document.querySelectorAll("details").forEach((each) => (each.open = true));
  const found = [], texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (texts.nextNode())
    for (const word of texts.currentNode.data.matchAll(/[\p{L}\d]+/gu)) {
      const range = new Range();
      range.setStart(texts.currentNode, word.index);
      range.setEnd(texts.currentNode, word.index + word[0].length);
      const boxes = [...range.getClientRects()];
      if (boxes.some((box) => box.top !== boxes[0].top || box.right > innerWidth)) found.push(word[0]);
    }
  return [document.documentElement.scrollWidth, found];
}"""


def test_no_word_of_a_report_overflows_or_breaks_at_375_pixels(browser, tmp_path):
    folder = Path(unmine.__file__).parent / "example"
    reading = {"basket": "Invoice", "item": "Code", "label": "Product", "value": "Quantity*Price", "within": "Store"}
    hiding = {"support": "2%", "confidence": "50%", "margin": "10%", "effort": "fast"}
    result = unmine.hide(folder / "invoices.csv", folder / "secrets.txt", **reading, **hiding)
    unmine.write_report(result, tmp_path / "report.html")
    with closing(browser.new_page()) as page:
        page.goto((tmp_path / "report.html").as_uri())
        page.set_viewport_size({"width": 375, "height": 700})
        width, faults = page.evaluate(BROKEN_OR_OUTSIDE)
    assert width <= 375 and not faults
