"""The dashboard, in a real Chromium."""
import shutil
import signal

import pytest

from chromium import Browser
from farm_support import held
from http_support import MARKUP, Site
from support import wait_until


@pytest.fixture
def browser(tmp_path_factory):
    browser = Browser(tmp_path_factory.mktemp("downloads"))
    yield browser
    print(browser.texts("body")[0])
    browser.driver.quit()


def test_a_job_is_followed_from_its_submission_to_its_files(browser, farm, marker, tmp_path):
    """One story, since starting Chromium is most of its cost."""
    site = Site(farm)
    browser.open(site)
    browser.await_text("#jobs", "No job has been submitted")

    program = shutil.copy(marker, tmp_path / "<b>cc&")
    failing = f'''printf "\\033[31m{MARKUP}</pre>"; false'''
    crashing = f'''"{program}" 99999999; true "{MARKUP}"'''
    suite = tmp_path / "<b>suite #1?"
    suite.write_text("\n".join([failing, crashing,
                                *(f'"{program}" {n} fail' for n in range(30)),
                                f'"{program}" 40; {held(tmp_path, 0)}']))
    job = int(farm.client("submit", "--shared-fs", "--detach", "--commands", suite, "--owner",
                          MARKUP, expect=0).stdout)
    browser.await_text("#jobs .badge", "waiting")
    assert browser.texts("#jobs td")[1:3] == [str(suite), MARKUP]
    browser.assert_no_markup_ran()

    browser.driver.execute_script("document.querySelector('#jobs a').click()")
    browser.await_text("#progress", "Waiting: no worker is connected")
    farm.start_worker("--name", MARKUP)
    wait_until(lambda: browser.tiles().items() >= {"Passed": "1", "Failed": "31",
                                                   "Running": "1"}.items())
    browser.await_text("#failures", "1–25 of 31")
    browser.find("#failures [aria-label='Next page']").click()
    assert len(browser.texts("#failures details")) == 6
    browser.find("#failures input").send_keys("PRINTF")
    assert browser.texts("#failures summary .name") == [failing]
    browser.find("#failures summary").click()
    browser.await_text("#failures pre", MARKUP)
    browser.await_text("#problems", "warning")
    browser.find("#problems summary").click()
    browser.await_text("#problems li", crashing)

    farm.release()
    done = farm.job("wait", job, expect=1)
    browser.await_text("h1 + .badge", "tests failed")
    browser.await_text("#timeline", "33 tests")
    browser.await_text("#modules", "<b>cc&")
    wait_until(lambda: browser.texts("#trend circle"))
    assert browser.tiles()["Functions reached"] == f"{100 * 32 / 65:.1f}%"
    assert browser.texts("#timeline .name") == [MARKUP]
    assert browser.texts("#failures details[open] pre")[0].startswith(f"{MARKUP}</pre>")
    assert browser.texts("#problems details[open]"), "what the reader opened stays open"
    browser.assert_no_markup_ran()

    browser.find("#downloads [download$='.profdata']").click()
    (saved,) = wait_until(lambda: list(browser.downloads.glob("*.profdata")))
    wait_until(lambda: saved.read_bytes() == done.profile.read_bytes())

    browser.find(".brand").click()
    browser.await_text("#workers", MARKUP)
    browser.await_text("#trend select", str(suite))
    browser.assert_no_markup_ran()
    assert browser.driver.get_log("browser") == []

    browser.open(site, "jobs/7")
    browser.await_text("#trouble", "there is no job 7")
    farm.coordinator.stop(signal.SIGTERM)
    browser.await_text("#trouble", "the coordinator does not answer")
