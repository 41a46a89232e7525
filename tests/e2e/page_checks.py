"""What must hold of any page of the dashboard, as Chromium lays it out."""

DESKTOP, PHONE = 1280, 390

LAYOUT_FAULTS = """
const faults = [];
const shown = (selector) =>
  [...document.querySelectorAll(selector)].filter((each) => each.checkVisibility());
if (document.documentElement.scrollWidth > document.documentElement.clientWidth)
  faults.push("the page scrolls sideways");
for (const name of shown("main .name")) {
  const text = document.createRange();
  text.selectNodeContents(name);
  const lines = text.getClientRects().length;
  if (lines > 1 && name.textContent.length / lines < 8)
    faults.push(`${name.textContent} is cut into ${lines} lines`);
}
for (const labels of [shown(".tick"), shown(".plot text")]) {
  const boxes = labels.map((each) => each.getBoundingClientRect());
  boxes.forEach((a, i) => boxes.slice(0, i).forEach((b, j) => {
    if (a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom)
      faults.push(`${labels[i].textContent} overlaps ${labels[j].textContent}`);
  }));
}
if (/[\\x00-\\x08\\x0b-\\x1f]/.test(document.body.textContent)) faults.push("a control code shows");
return faults;
"""

# By WCAG 2's formula, with each background painted over those behind it.
FAINT_TEXTS = """
const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
function luminanceAfter(colour) {
  canvas.fillStyle = colour;
  canvas.fillRect(0, 0, 1, 1);
  const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((byte) => byte / 255)
    .map((c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4));
  return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
}
function backgroundOf(element) {
  if (element.parentElement) backgroundOf(element.parentElement);
  return luminanceAfter(getComputedStyle(element).backgroundColor);
}
return [...document.body.querySelectorAll(":not(:disabled, svg *)")]
  .filter((each) => each.checkVisibility()
    && [...each.childNodes].some((node) => node instanceof Text && node.data.trim()))
  .map((each) => [each, backgroundOf(each) / luminanceAfter(getComputedStyle(each).color)])
  .filter(([, ratio]) => Math.max(ratio, 1 / ratio) < 4.5)
  .map(([each, ratio]) => `${each.textContent}: ${Math.max(ratio, 1 / ratio).toFixed(1)}`);
"""


def set_width(browser, width):
    browser.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
        "width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False})


def set_scheme(browser, scheme):
    browser.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {
        "features": [{"name": "prefers-color-scheme", "value": scheme}]})


def assert_readable(browser):
    """At both widths, and in light and dark. It leaves the page as wide as it was."""
    before = browser.driver.execute_script("return innerWidth")
    for width, scheme in ((PHONE, "dark"), (DESKTOP, "light")):
        set_width(browser, width)
        set_scheme(browser, scheme)
        assert browser.driver.execute_script(LAYOUT_FAULTS) == [], width
        assert browser.driver.execute_script(FAINT_TEXTS) == [], scheme
    set_width(browser, before)
    browser.assert_no_markup_ran()
