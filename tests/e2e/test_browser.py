"""The coverage browser, in a real Chromium. Each test is one story, since starting Chromium is most
of its cost."""
from urllib.parse import quote

import pytest
from selenium.webdriver import ActionChains, Keys

from chromium import Browser
from http_support import MARKUP, PrefixServer, Proxy, Site
from report_support import SHAPES, Project
from site_support import files_of
from support import wait_until

ODD = "lib/a#b?%41 +é/<img src=x onerror=document.title='run'>.h"
ODD_TEXT = f"""\
/* </script>{MARKUP} */
static inline int odd(int n) {{
    const char *word = "é€😀"; return n > 50 ? word[n % 2] : 0;
}}
"""
MAIN = f"""\
#include "{ODD}"
#include "lib/limits.h"
extern "C" int atoi(const char *);
int never_called(int n) {{
    n *= 2;
    return n;
}}
int main(int argc, char **argv) {{
    int n = atoi(argv[1]);
    int size = CLAMP(n) + odd(n) + twice(1);
    if (n == 2 && argc > 1)
        size += twice(30L);
    if (n == 9)
        size = 0;
    return size < 0;
}}
"""
LIMITS = """\
#define CLAMP(x) \\
    ((x) > 99 ? 99 : (x))
template <class T> T twice(T value) {
    if (value > 20)
        return value;
    return value + value;
}
""".replace("\n", "\r\n")
LONG = "/*\n" + "int commented(void);\n" * 49_995 + "*/\nint far_down(int n) {\n    return n;\n}\n"


class Reader:
    """A browser, and what a reader does with these pages."""

    def __init__(self, browser):
        self.driver, self.texts, self.find = browser.driver, browser.texts, browser.find
        self.await_text = browser.await_text

    def open(self, address, selector, text):
        self.driver.get(address)
        self.await_page(selector, text)

    def await_page(self, selector, text):
        self.await_text(selector, text)
        wait_until(lambda: not self.texts("[aria-busy]"))
        assert self.texts("#page img, #page script, #page b, #found img") == []
        assert self.driver.title.endswith("covfarm")
        assert self.driver.execute_script(
            "return [page, document.body].every((each) => each.scrollWidth <= each.clientWidth)")

    def press(self, *keys):
        ActionChains(self.driver).send_keys(*keys).perform()

    def click(self, selector, text):
        self.driver.execute_script(
            "return [...document.querySelectorAll(arguments[0])]"
            ".find((each) => each.innerText.includes(arguments[1]))", selector, text).click()

    def lines(self, selector):
        return self.driver.execute_script(
            "return [...document.querySelectorAll(arguments[0])].map((each) => +each.dataset.line)",
            selector)

    def resize(self, width):
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False})

    def errors(self):
        return [entry["message"] for entry in self.driver.get_log("browser")
                if entry["level"] == "SEVERE" and entry["source"] != "network"]


@pytest.fixture
def reader(tmp_path_factory):
    browser = Browser(tmp_path_factory.mktemp("downloads"))
    yield Reader(browser)
    print(browser.texts("body")[0][:5000], browser.driver.get_log("browser"))
    browser.driver.quit()


def test_a_static_site_is_read_from_folders_to_lines_to_tests(reader, covfarm, build, tmp_path):
    program = build({"main.cpp": MAIN, ODD: ODD_TEXT, "lib/limits.h": LIMITS, "lib/long.cpp": LONG},
                    "-fcoverage-mcdc")
    usual, special = f"{program} 1", f"{program} 2 \"{MARKUP}\" 'a+b&c=#%41'; false"
    covfarm.run([usual, special], "--per-test", "index", "--bundle", "bundle", expect=1)
    folder = tmp_path / "site #1?"
    covfarm("report", "bundle", "--html", folder, expect=0)
    home = (folder / "index.html").as_uri()

    reader.open(home, "#never-ran", "never_called(int)")
    assert reader.texts("#tree a") == ["lib/", "main.cpp"]
    reader.find(".twisty").send_keys(Keys.ENTER)
    reader.press(Keys.TAB, Keys.TAB, Keys.ENTER)
    odd_folder, odd_name = ODD.split("/")[1:]
    assert reader.texts("#tree a") == ["lib/", f"{odd_folder}/", odd_name, "limits.h", "long.cpp",
                                       "main.cpp"]
    reader.click("#tree th button", "Missed")
    assert reader.texts("#tree a")[:3] == ["main.cpp", "lib/", "long.cpp"]
    reader.click("#tree a", odd_name)
    reader.await_page(".line .comment", f"/* </script>{MARKUP} */")
    assert reader.texts(".line .text") == ODD_TEXT.splitlines()
    assert "".join(reader.texts(".partly mark")) == "word[n % 2]"

    reader.press("/", "main.c")
    reader.await_page("#found a", "main.cpp")
    reader.press(Keys.ENTER)
    reader.await_page(".line", "never_called")
    assert reader.texts("#outline .code") == ["never_called", "main"]
    for key, line in (("n", 4), ("n", 14), ("n", 14), ("N", 4), ("b", 10), ("j", 11)):
        reader.press(key)
        assert reader.lines(".selected") == [line], key
    assert reader.driver.current_url.endswith("#file=main.cpp&line=11")
    assert reader.texts("#branches td") == ["n == 2", "1", "1", "argc > 1", "1", "0"]
    assert reader.texts("#mcdc td") == ["n == 2", "shown", "argc > 1", "not shown"]
    reader.press("k")
    reader.await_page("#macros .line", "#define CLAMP(x)")
    assert reader.texts("#macros mark") == ["99"]
    reader.find(".listing [data-line='12'] .text").click()
    reader.await_page("#line-tests", "1 of 2 tests")

    reader.click("#line-tests a", MARKUP)
    reader.await_page("#only", "twice(30L)")
    assert reader.texts("h1, h1 + .tag") == [special, "failed"]
    assert sorted(reader.lines("#only .own")) == [5, 12]
    reader.open(f"{home}#file=lib/limits.h&test={quote(usual)}", ".reached", "value + value")
    assert reader.lines(".own") == [] and 5 not in reader.lines(".reached")

    reader.open(f"{home}#file={quote(str(program.parent))}/lib/limits.h&line=4", "#function",
                "2 of 2 instances ran")
    assert reader.lines(".missed") == []
    reader.click("#instance option", "twice<int>")
    wait_until(lambda: reader.lines(".missed") == [5])

    reader.press(Keys.TAB)
    reader.find("#search input").clear()
    reader.find("#search input").send_keys("FAR_down")
    reader.await_page("#found a", "far_down(int)")
    reader.press(Keys.ARROW_DOWN, Keys.ENTER)
    reader.await_page(".selected", "int far_down(int n) {")
    assert reader.lines(".selected") == [49_998] and len(reader.lines(".line")) <= 300
    assert reader.texts("[data-line='49990'] .comment, .selected .callee") == [
        "int commented(void);", "far_down"]

    reader.resize(390)
    with PrefixServer(files_of(folder)) as server:
        served = f"{server.address.geturl()}/"
        for place, selector, text in (
                (f"folder={quote(str(program.parent))}/lib", "#tree", "limits.h"),
                (f"folder={quote(odd_folder)}/", "#tree", odd_name),
                ("view=tests", "#tests", MARKUP), ("view=never-ran", "#never-ran", "far_down"),
                (f"test={quote(special)}", "#reached", "main.cpp"),
                ("file=main.cpp&line=11", "#panel", "argc > 1"),
                *((f"{kind}={quote(MARKUP)}", "[role=alert]", f"no {kind} “{MARKUP}”")
                  for kind in ("file", "folder", "test"))):
            reader.open(f"{served}#{place}", selector, text)
        covfarm("report", "bundle", "--html", folder, expect=0)
        reader.open(f"{served}#file=lib/long.cpp", "[role=alert]", "reload this page")
    assert reader.errors() == []


def test_changes_are_shown_by_a_coordinator_and_in_a_static_site(reader, covfarm, farm, tmp_path):
    site = Site(farm)
    farm.start_worker()
    project = Project(covfarm, tmp_path / "project")

    def submit(*options):
        project.build()
        tests = [f"{project.folder}/out/cc {test}" for test in project.folder.glob("test/*")]
        job = farm.detach(tests, "--per-test", "index", *options)
        farm.job("wait", job, expect=0)
        return job

    monday = submit()
    added = f"    if (sides > 99) /* {MARKUP} */\n        return -1;\n    return size * sides;"
    project.write({"test/triangle": None,
                   "lib/shapes.c": "\n" + SHAPES.replace("    return sides * size;", added)})
    tuesday = submit()
    narrow = submit("--only-source", project.folder / "lib")

    def assert_lost_lines_come_first():
        assert reader.texts(".sections > h2")[0] == "Lines that no longer run"
        assert reader.lines("#lost .lost") == [5, 6, 7, 8]
        assert reader.texts("#lost [data-line='5'] .times") == ["1", "0"]
        assert "test/triangle" in reader.texts("#lost .remark-row")[0]
        assert reader.lines("#untested .added") == [13]
        assert reader.texts("#untested .removed .text") == ["    return sides * size;"]

    def assert_the_patch_is_shown():
        assert (reader.lines("#patch .added"), reader.lines("#patch .added.missed")) == (
            [1, 12, 13, 14], [13])
        assert reader.texts("#patch .removed .text") == ["    return sides * size;"]
        assert "never true" in reader.texts("#patch .remark-row")[0]

    with Proxy(site) as proxy:
        jobs = f"http://anyone:{site.token}@{proxy.address.netloc}{proxy.PREFIX}/jobs"
        reader.open(f"{jobs}/{tuesday}/coverage/#folder={project.folder}/lib", "#tree", "shapes.c")
        home = reader.find("#home").get_attribute("href")
        assert home.endswith(f"{proxy.PREFIX}/#/jobs/{tuesday}")
        reader.click("#views a", "Compare")
        reader.await_page("form", "Compare")
        reader.find("form input").send_keys(str(monday), Keys.ENTER)
        reader.await_page("#untested", MARKUP)
        assert_lost_lines_come_first()
        reader.find("#lost [data-line='4'] a").click()
        reader.await_page("#line-tests", "test/square")
        reader.press("n")
        assert reader.driver.current_url.endswith(f"?compare={monday}#file=lib/shapes.c&line=5")

        reader.open(f"{jobs}/{tuesday}/coverage/#view=patch", "h1", "patch")
        reader.find("form input").send_keys(str(monday), Keys.ENTER)
        reader.await_page("#patch", MARKUP)
        assert_the_patch_is_shown()

        reader.open(f"{jobs}/{narrow}/coverage/?compare={monday}", "[role=alert]", "--only-source")
        reader.find("#anyway").click()
        reader.await_page(".alert", "narrowed differently")
        reader.open(f"{jobs}/99/coverage/", "[role=alert]", "There is no job 99")

    project.report(tuesday, "--access", farm.client_access, "--compare", monday, "--diff", "HEAD",
                   "--html", tmp_path / "pages")
    reader.resize(390)
    reader.open((tmp_path / "pages/index.html").as_uri(), "#patch", MARKUP)
    assert_the_patch_is_shown()
    reader.click("#views a", "Compare")
    reader.await_page("#untested", MARKUP)
    assert_lost_lines_come_first()
    assert reader.errors() == []
