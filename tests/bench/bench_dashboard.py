"""The dashboard and the API on a job of 100,000 tests, of which half fail.

A real lit suite whose tests start no process runs on a real farm, while Chromium follows it. The
pages are then opened anew. /healthz goes through the loop that serves the workers, so its slowest
answer tells how long a page can hold that up. It needs the packages of `deploy/setup test`.
"""
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

from harness import Sample, interleave, positive, print_table, require, size, spread

from farm_support import MARKER, Farm
from http_support import Site
from support import Builder, Covfarm

LIT = "/usr/lib/llvm-19/build/utils/lit/lit.py"
TEST = "many :: CodeGen/X86/vector-shuffle-1.ll"
SUITE = '''
import lit.formats, lit.Test

class Format(lit.formats.TestFormat):
    def getTestsInDirectory(self, suite, path, lit_config, config):
        for number in range({tests}):
            yield lit.Test.Test(suite, ("CodeGen", "X86", f"vector-shuffle-{{number}}.ll"), config)

    def execute(self, test, lit_config):
        import lit.Test, subprocess
        number = int(test.path_in_suite[-1][15:-3])
        if number % 1000 == 0:
            subprocess.run(["{marker}", "0"], env=test.config.environment)
        return (lit.Test.FAIL, "error: no match\\n" * 30) if number % 2 else (lit.Test.PASS, "")

config.name = "many"
config.test_format = Format()
'''


def add_options(parser):
    parser.add_argument("--tests", type=positive, default=100_000, help="default: 100,000")


def timed(action):
    def way():
        start = time.monotonic()
        result = action()
        return Sample(seconds=time.monotonic() - start, extra={"result": result})
    return way


def run_job(options, farm, site, browser):
    suite = options.scratch / "suite"
    suite.mkdir()
    marker = Builder(options.scratch / "programs")(MARKER, name="marker")
    (suite / "lit.cfg").write_text(SUITE.format(tests=options.tests, marker=marker))
    for _ in range(2):
        farm.start_worker()
    farm.client("submit", "--detach", "--shared-fs", "--lit", suite, "--lit-program", LIT, expect=0)
    browser.open(site, "jobs/1")
    done = farm.job("wait", 1, timeout=3600)
    require(done.summary and done.summary["tests"]["failed"] == options.tests // 2,
            done.output[-4000:])


def page_ways(options, site, browser):
    def load(place, selector, text):
        browser.driver.get("about:blank")
        browser.open(site, place)
        browser.await_text(selector, text)

    def search():
        load("jobs/1", "#failures .row", f"of {options.tests // 2:,}")
        return browser.driver.execute_script("""
            const [search, start] = [document.querySelector('#failures input'), performance.now()];
            search.value = 'shuffle-1';
            search.oninput();
            document.body.offsetHeight;
            return (performance.now() - start) / 1000;""")

    return {
        "Open the overview": timed(lambda: load("", "#jobs", f"{options.tests:,}")),
        "Open the job: progress and first failures":
            timed(lambda: load("jobs/1", "#failures .row", "1–")),
        "Open the job: every failure":
            timed(lambda: load("jobs/1", "#failures .row", f"of {options.tests // 2:,}")),
        "Open a test's page":
            timed(lambda: load(f"jobs/1/test?name={quote(TEST)}", "#runs .badge", "failed")),
        "Search the failures": lambda: Sample(seconds=search()),
    }


def slowest_health_check(site, others):
    slowest = 0
    while not others.done():
        slowest = max(slowest, timed(lambda: site.request("/healthz"))().seconds)
        time.sleep(0.05)
    return slowest


def report(options, site, browser):
    with ThreadPoolExecutor() as threads:
        loading = threads.submit(interleave, page_ways(options, site, browser), options.rounds)
        slowest = slowest_health_check(site, loading)
    print_table(["In Chromium", "Seconds"], [[name, spread(each.seconds for each in own)]
                                             for name, own in loading.result().items()])
    print(f"The slowest /healthz meanwhile took {slowest * 1000:.0f} ms.\n")

    paths = ["/metrics", "/v1/jobs", *(f"/v1/jobs/1/{part}" for part in
                                       ("failures", "problems", "modules", "timeline", "tests",
                                        f"history?test={quote(TEST)}"))]
    answers = interleave({path: timed(lambda path=path: site.request(path)) for path in paths},
                         options.rounds)
    require(all(each.extra["result"].status == 200 for own in answers.values() for each in own),
            "a request was refused")
    print_table(["Request", "Milliseconds", "Size"],
                [[f"`{path}`", spread((each.seconds * 1000 for each in own), 0),
                  size(len(own[0].extra["result"].body))] for path, own in answers.items()])


def run(options):
    from chromium import Browser  # here, since no other benchmark needs Selenium

    (options.scratch / "home").mkdir()
    covfarm = Covfarm(options.scratch, options.scratch / "home", options.covfarm)
    browser = Browser(options.scratch)
    try:
        farm = Farm(covfarm)
        site = Site(farm)
        run_job(options, farm, site, browser)
        browser.await_text("h1 + .badge", "failed")
        report(options, site, browser)
    finally:
        browser.driver.quit()
        covfarm.close()
