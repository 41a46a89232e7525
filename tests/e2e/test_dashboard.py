"""The dashboard, in a real Chromium. Each test is a story, since they share one browser's start."""
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.select import Select

from chromium import Browser
from farm_support import held
from http_support import FOLDERS_PROGRAM, MARKUP, Proxy, Site
from page_checks import DESKTOP, PHONE, assert_readable, set_width
from support import wait_until

LONG_WORKER = "build-node-17.rack-4.compilers.europe-west.example.org"
NOTICED_WITHIN = 20  # seconds; it takes about four


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    browser = Browser(tmp_path_factory.mktemp("downloads"))
    yield browser
    browser.driver.quit()


@pytest.fixture
def browser(chromium):
    set_width(chromium, DESKTOP)
    chromium.driver.get_log("browser")
    yield chromium
    print(chromium.texts("body")[0])
    chromium.driver.get("about:blank")


def script(browser, source):
    return browser.driver.execute_script(
        f"const find = (selector) => document.querySelector(selector); {source}")


def await_change(browser, selector):
    before = browser.texts(selector)
    wait_until(lambda: browser.texts(selector) != before)


def await_tiles(browser, **tiles):
    wait_until(lambda: browser.tiles().items() >= tiles.items())


def links(browser, selector):
    return script(browser, f"return [...document.querySelectorAll({selector!r})]"
                           ".map((each) => each.getAttribute('href'))")


def state_in_status(farm, job):
    return farm.client("status", job, expect=0).stdout.splitlines()[1].split()[1]


def test_a_job_is_followed_from_its_submission_to_its_files(browser, farm, marker, tmp_path):
    site = Site(farm)
    browser.open(site)
    browser.await_text("#jobs", "No job has been submitted")

    program = shutil.copy(marker, tmp_path / "<b>cc&")
    escapes = r"\033[31m\033(B\033]8;;file:///a\007\010"
    failing = f'''printf "{escapes}{MARKUP}</pre>"; false'''
    crashing = f'''"{program}" 99999999; true "{MARKUP}\033[0m"'''
    suite = tmp_path / "<b>suite #1?"
    suite.write_text("\n".join([failing, crashing,
                                *(f'"{program}" {n} fail' for n in range(30)),
                                f'"{program}" 40; {held(tmp_path, 0)}']))
    job = int(farm.client("submit", "--shared-fs", "--detach", "--commands", suite, "--owner",
                          MARKUP, expect=0).stdout)
    browser.await_text("#jobs .badge", "waiting")
    assert browser.texts("#jobs .badge")[0] == state_in_status(farm, job)
    assert browser.texts("#jobs td")[2:4] == [str(suite), MARKUP]
    assert_readable(browser)

    browser.find("#jobs a").click()
    browser.await_text("#progress", "Waiting: no worker is connected")
    farm.start_worker("--name", MARKUP)
    await_tiles(browser, Passed="1", Failed="31", Running="1")
    browser.await_text("#failures", "1–25 of 31")
    browser.find("#failures [aria-label='Next page']").click()
    assert len(browser.texts("#failures details")) == 6
    browser.find("#failures input").send_keys("PRINTF")
    assert browser.texts("#failures summary .name") == [failing]
    browser.find("#failures summary").click()
    browser.await_text("#failures pre", MARKUP)
    browser.await_text("#problems", "warning")
    browser.find("#problems summary").click()
    browser.await_text("#problems li", crashing.replace("\033[0m", ""))

    farm.release()
    done = farm.job("wait", job, expect=1)
    browser.await_text("h1 + .badge", "failed")
    assert browser.texts("h1 + .badge") == [state_in_status(farm, job)]
    browser.await_text("#timeline", "33 tests")
    browser.await_text("#modules", "<b>cc&")
    wait_until(lambda: browser.texts("#trend circle"))
    assert browser.tiles()["Lines covered"] == f"{100 * 32 / 65:.1f}%"
    assert browser.texts("#timeline .name") == [MARKUP]
    assert browser.texts("#failures details[open] pre")[0].startswith(f"{MARKUP}</pre>")
    assert browser.texts("#problems details[open]"), "what the reader opened stays open"
    assert_readable(browser)

    browser.find("#downloads [download$='.profdata']").click()
    (saved,) = wait_until(lambda: list(browser.downloads.glob("*.profdata")))
    wait_until(lambda: saved.read_bytes() == done.profile.read_bytes())

    browser.find(".brand").click()
    browser.await_text("#workers", MARKUP)
    browser.await_text("#trend select", str(suite))
    assert_readable(browser)
    assert browser.driver.get_log("browser") == []


@pytest.mark.parametrize("width", [DESKTOP, PHONE])
def test_updates_leave_the_reader_alone(browser, farm, marker, tmp_path, width):
    site = Site(farm, "--lease", 5)
    worker = farm.start_worker("--name", LONG_WORKER, slots=3)
    (tmp_path / "wide").write_text("".join(f"line {n} {'-' * 300}\n" for n in range(100)))
    job = farm.detach(["cat wide; false", "until test -e fail; do sleep 0.05; done; false",
                       f"{marker} 0; {held(tmp_path, 0)}"])
    second, third = (farm.detach(["true"], "--directory", "/no/such/folder") for _ in range(2))
    set_width(browser, width)
    browser.open(site)

    # The row with the focus overtakes one whose job ends, and the table's times change all along.
    browser.await_text("#jobs", f"#{third}")
    script(browser, f"""find('#jobs [href="#/jobs/{third}"]').focus();
                        find('#jobs .scroll').scrollLeft = 150;""")
    scrolled = script(browser, "return find('#jobs .scroll').scrollLeft")
    assert scrolled == (150 if width == PHONE else 0)
    farm.client("cancel", second, expect=0)
    wait_until(lambda: browser.texts("#jobs td:first-child")[-1] == f"#{second}")
    assert browser.texts("#jobs .badge")[-1] == state_in_status(farm, second) == "incomplete"
    assert script(browser, "return find('#jobs .scroll').scrollLeft") == scrolled
    ActionChains(browser.driver).send_keys(Keys.ENTER).perform()
    browser.await_text("h1", f"Job {third}")

    browser.await_text("#progress .notice", f"no worker can run this job\n  {LONG_WORKER}: ")
    browser.find(".brand").click()
    browser.await_text("#jobs", f"#{job}")
    ActionChains(browser.driver).click_and_hold(browser.find("#jobs a")).perform()
    await_change(browser, "#jobs")
    ActionChains(browser.driver).release().perform()
    browser.await_text("h1", f"Job {job}")

    browser.await_text("#failures summary", "cat wide")
    browser.find("#failures summary").click()
    browser.await_text("#failures pre", "line 99")
    script(browser, """const text = find('#failures pre').firstChild;
                       getSelection().setBaseAndExtent(text, 0, text, 6);
                       find('#failures pre').scrollTo(70, 500);""")
    reading = """const output = find('#failures pre');
                 return [output.scrollLeft, output.scrollTop, String(getSelection()),
                         document.activeElement.localName]"""
    assert script(browser, reading) == [70, 500, "line 0", "summary"]
    (tmp_path / "fail").touch()
    browser.await_text("#failures", "1–2 of 2")
    assert script(browser, reading) == [70, 500, "line 0", "summary"]

    farm.await_start(0)
    worker.stop(signal.SIGKILL)
    browser.await_text("#lost", f"{LONG_WORKER} was lost after")
    assert "it held 1 test." in browser.texts("#lost")[0] and browser.texts(".loss")
    assert script(browser, reading) == [70, 500, "line 0", "summary"]
    farm.release()
    assert_readable(browser)


def test_nights_behind_a_prefix_and_through_an_outage(browser, farm, build, tmp_path):
    program = build(FOLDERS_PROGRAM)
    site = Site(farm, "--keep-jobs", 3)
    farm.start_worker()
    farm.job("wait", farm.detach([f"{program} ccc"], "--label", "other"), expect=0)
    fickle = f"{program} a; sh fickle # é & +?"
    broken = "echo always; false"
    once = "test -e tried || { touch tried; echo at first; false; }"
    for words, verdict in (([], "true"), (["bb"], once), (["bb", "ccc"], "echo now; false")):
        (tmp_path / "fickle").write_text(verdict)
        commands = [fickle, broken, *(f"{program} {word}" for word in words)]
        farm.job("wait", farm.detach(commands, "--label", "night", "--retries", 1, "--per-test",
                                     "index"), expect=1)

    with Proxy(site) as proxy:
        root = proxy.address.geturl()
        proxy.asks_for_token = False
        browser.driver.get(f"{root}/")
        browser.await_text("h1", "Sign in with a viewer's token")
        browser.driver.get("about:blank")
        browser.driver.get_log("browser")
        proxy.asks_for_token = True

        browser.open(proxy, "jobs/3")
        browser.await_text("#flaky summary", "passed at attempt 2")
        assert browser.tiles()["Flaky"] == "1"
        browser.find("#flaky summary").click()
        browser.await_text("#flaky pre", "at first")
        assert_readable(browser)

        browser.open(proxy, "jobs/4")
        browser.await_text("#failures", "1–2 of 2")
        (old,) = (row for row in browser.texts("#failures summary") if broken in row)
        (new,) = (row for row in browser.texts("#failures summary") if fickle in row)
        assert "also failed in job 3" in old and "\nnew\n" not in old
        assert "was flaky in job 3" in new and "\nnew\n" in new
        assert links(browser, "#coverage") == [f"{root}/jobs/4/coverage/"]

        browser.find("#slowest input").send_keys("é &")
        wait_until(lambda: browser.texts("#slowest td .name") == [fickle])
        browser.find("#slowest a").click()
        wait_until(lambda: browser.texts("#runs .badge") == ["failed", "flaky", "passed"])
        assert len(browser.texts("#times circle")) == 3
        browser.find("#outputs summary").click()
        browser.await_text("#outputs pre", "now")
        assert_readable(browser)
        browser.find("#coverage").click()
        browser.await_text("#only", "void one(void)")
        assert browser.texts("h1") == [fickle]
        browser.find("h1 ~ a").click()
        wait_until(lambda: browser.texts("#runs .badge") == ["failed", "flaky", "passed"])

        browser.find(".brand").click()
        browser.await_text("#trend", "in job 4")
        Select(browser.find("#folder")).select_by_visible_text("lib/é & co/")
        browser.await_text("#trend", "75.00% of 4 in job 4")
        browser.find("#trend [href^='#/series']").click()
        wait_until(lambda: browser.texts("#points td:nth-child(2)") == ["75.00%"] * 2 + ["0.00%"])
        assert_readable(browser)
        assert browser.driver.get_log("browser") == []
        browser.find("#points [href*='#folder']").click()
        browser.await_text("h1", "é & co")
        browser.await_text("body", "3 / 4")  # as in the trend
        browser.driver.back()
        browser.await_text("#points", "Compare with #3")
        browser.find("#points [href*='?compare']").click()
        browser.await_text("#changed-files", "lib2/three.c")
        assert browser.texts("#changed-files .tag") == ["gained"]

    browser.open(site, "jobs/1")
    browser.await_text("#missing", "There is no job 1, or it has expired")
    assert "Loading" not in browser.texts("main")[0]

    browser.find("#missing a").click()
    browser.await_text("#trend", "in job 4")
    farm.coordinator.process.send_signal(signal.SIGSTOP)
    Select(browser.find("#series")).select_by_index(1)
    wait_until(lambda: "does not answer" in browser.texts("#trouble")[0], NOTICED_WITHIN)
    assert browser.texts("#trend circle") == [], "those would be another series' points"
    farm.coordinator.process.send_signal(signal.SIGCONT)
    wait_until(lambda: not browser.find("#trouble").is_displayed(), NOTICED_WITHIN)
    browser.await_text("#trend", "in job 1")
    assert links(browser, "#trend svg a") == [], "its job has expired"


def test_a_large_farm(browser, farm, marker, tmp_path):
    """The jobs are real. The proxy makes 400 workers of one, since real ones cost too much."""
    site = Site(farm, "--keep-jobs", 1000)
    farm.start_worker()
    farm.job("wait", farm.detach([f"{marker} 0"]), expect=0)
    farm.daemons[-1].stop(signal.SIGTERM)
    with ThreadPoolExecutor(2) as threads:
        list(threads.map(lambda _: farm.detach(["true"], "--deadline", "0.001"), range(201)))
    farm.start_worker()
    job = farm.detach([f"{marker} 0", held(tmp_path, 0)])
    farm.await_passed(job, 1)
    wait_until(lambda: len(site.api("jobs?finished=0")["jobs"]) == 1)

    def multiply(answer):
        return {**answer, "workers": [{**worker, "name": f"node{n}"}
                                      for worker in answer["workers"] for n in range(400)]}

    with Proxy(site) as proxy:
        proxy.edits = {"/workers": multiply, "/timeline": multiply}
        browser.open(proxy)
        await_tiles(browser, Workers="400")
        assert browser.texts("#workers .name") == [f"node{n}" for n in range(400)]
        assert_readable(browser)
        seen = browser.texts("#jobs td:first-child")
        while older := links(browser, "#jobs [href*=before]"):
            browser.driver.execute_script("location.hash = arguments[0]", older[0])
            browser.await_text("#jobs td", f"#{int(seen[-1][1:]) - 1}")
            seen += browser.texts("#jobs td:first-child")
        assert seen == [f"#{n}" for n in range(job, 0, -1)]

        browser.open(proxy, f"jobs/1/test?name={quote(f'{marker} 0')}")
        browser.await_text("#runs", "#1")  # which the history has only on its last page
        assert not browser.find("#runs button").is_displayed()

        browser.open(proxy, f"jobs/{job}")
        wait_until(lambda: len(browser.texts("#timeline .name")) == 400)
        script(browser, "find('.lanes').scrollTop = 3000")
        farm.release()
        browser.await_text("#timeline", "2 tests")
        assert script(browser, "return find('.lanes').scrollTop") == 3000
        assert_readable(browser)
