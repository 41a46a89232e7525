"""`covfarm report --html` beside `llvm-cov show`, and how soon its pages show in Chromium.

It runs the suite once for a profile and a bundle, or takes --profile, --binary and --bundle. A
page's time runs from the start of its navigation, in a blank tab, to the frame that shows its table
or its highlighted line. Last, a coordinator serves every document of a job that ran each binary
with --version. /healthz goes through the loop that serves the workers, so its answers tell how long
that is held up. It needs the packages of `deploy/setup test`.
"""
import functools
import json
import shutil
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import quote

from farm_support import Farm
from harness import interleave, measure, print_table, require, size, spread
from http_support import Site
from lcov_support import JUDGE
from site_support import StaticSite
from suites import add_suite_options, open_suite
from support import Covfarm

LONG_FILE = 50_000

# It runs before the page's own scripts.
STOPWATCH = """
window.shown = new Promise((done) => {
  const look = () => (document.querySelector("#tree tbody tr, .line.selected")
    ? setTimeout(() => done(performance.now())) : requestAnimationFrame(look));
  requestAnimationFrame(look);
});
"""


def add_options(parser):
    add_suite_options(parser)
    parser.add_argument("--profile", type=Path, help="in place of running a suite")
    parser.add_argument("--binary", type=Path, action="append", help="of that profile")
    parser.add_argument("--bundle", type=Path, help="of that job (default: made from the profile)")
    parser.add_argument("--llvm-cov", default=JUDGE, help=f"default: {JUDGE}")


def find_inputs(options):
    """The profile, its binaries and the bundle."""
    bundle = options.scratch / "out.bundle"
    if options.profile:
        require(options.binary, "--profile needs --binary")
        if not options.bundle:
            measure([options.covfarm, "report", "--allow-incomplete", options.profile, "--bundle",
                     bundle, *(f"--binary={binary}" for binary in options.binary)])
        return options.profile, options.binary, options.bundle or bundle
    suite = open_suite(options)
    profile, summary = options.scratch / "out.profdata", options.scratch / "out.json"
    measure([options.covfarm, "run", *suite.covfarm_arguments(options.scratch), "-j", options.slots,
             "-o", profile, "--summary", summary, "--bundle", bundle], cwd=suite.folder,
            accept=(0, 1))
    return profile, [each["path"] for each in json.loads(summary.read_text())["modules"]], bundle


def write_pages(command, folder):
    shutil.rmtree(folder, ignore_errors=True)
    sample = measure([*command, folder])
    sizes = [path.stat().st_size for path in folder.rglob("*") if path.is_file()]
    sample.extra = {"size": sum(sizes), "largest": max(sizes)}
    return sample


def compare_writing(options, profile, binaries, bundle):
    """Returns the folder of the site that was written from the bundle."""
    report = [options.covfarm, "report", "--allow-incomplete"]
    stock = f"`{Path(options.llvm_cov).name} show`"
    commands = {
        stock: [options.llvm_cov, "show", "-format=html", "-show-branches=count",
                "-show-instantiations=false", "-instr-profile", profile, binaries[0],
                *(f"-object={each}" for each in binaries[1:]), "-output-dir"],
        "From the profile": [*report, profile, *(f"--binary={each}" for each in binaries),
                             "--html"],
        "From the bundle": [*report, bundle, "--html"]}
    folders = {way: options.scratch / f"pages{number}" for number, way in enumerate(commands)}
    samples = interleave({way: functools.partial(write_pages, command, folders[way])
                          for way, command in commands.items()}, options.rounds)

    def ratio(way, figure):
        theirs, ours = (statistics.median(map(figure, samples[each])) for each in (stock, way))
        return f"{theirs / ours:.1f}"

    print_table(["Way", "Seconds", "Times as fast", "CPU seconds", "Times less CPU", "Size",
                 "Times smaller", "Largest file", "Memory"],
                [[way, spread(each.seconds for each in own), ratio(way, lambda each: each.seconds),
                  spread(each.cpu_seconds for each in own),
                  ratio(way, lambda each: each.cpu_seconds), size(own[0].extra["size"]),
                  ratio(way, lambda each: each.extra["size"]), size(own[0].extra["largest"]),
                  size(max(each.largest_process for each in own))]
                 for way, own in samples.items()])
    return folders["From the bundle"]


def choose_pages(site):
    """The first page, the shortest file of at least LONG_FILE lines, and the longest file."""
    lengths = sorted((site.content(f"texts/{number}").count(b"\n"), path)
                     for number, path in enumerate(site.paths))
    long = next((each for each in lengths if each[0] >= LONG_FILE), lengths[-1])
    return {"The first page": "",
            **{f"`{Path(path).name}`, {lines:,} lines": f"file={quote(path)}&line={lines * 3 // 4}"
               for lines, path in (long, lengths[-1])}}


def time_pages(options, folder):
    from chromium import Browser  # here, so that the other benchmarks do not need Selenium

    site = StaticSite(folder)
    pages = choose_pages(site)
    driver = Browser(options.scratch).driver

    def seconds(place):
        driver.get("about:blank")
        driver.get(f"{site.page.as_uri()}#{place}")
        return driver.execute_async_script("shown.then(arguments[0])") / 1000

    try:
        driver.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument", {"source": STOPWATCH})
        rounds = [[seconds(place) for place in pages.values()] for _ in range(options.rounds)]
    finally:
        driver.quit()
    print_table(["Page", "Seconds until it shows"], zip(pages, map(spread, zip(*rounds))))


def probe_during(site, action):
    """The row of an action: its seconds, and the milliseconds that /healthz took meanwhile."""
    delays = []
    with ThreadPoolExecutor(1) as pool:
        start = time.monotonic()
        running = pool.submit(lambda: (action(), time.monotonic() - start)[1])
        while not running.done() or not delays:
            asked = time.monotonic()
            require(site.request("/healthz").status == 200, "the coordinator is not healthy")
            delays.append(1000 * (time.monotonic() - asked))
            time.sleep(0.01)
    return f"{running.result():.2f}", f"{statistics.median(delays):.1f}", f"{max(delays):.1f}"


def time_serving(farm, binaries):
    site = Site(farm)
    farm.start_worker()
    job = farm.detach([f"{Path(binary).resolve()} --version; true" for binary in binaries])
    farm.job("wait", job, expect=0, timeout=600)

    def read(name):
        """It is not parsed, which would hold up this process's own probes."""
        response = site.request(f"/v1/jobs/{job}/coverage/{name}")
        require(response.status == 200, f"{name}: {response.body[:200]}")
        return response.body

    def read_all_files():
        numbers = range(len(json.loads(read("index"))["files"]))
        names = [f"{kind}/{number}" for number in numbers for kind in ("files", "texts")]
        with ThreadPoolExecutor(6) as pool:  # as many as a browser asks for at once
            return sum(len(body) for body in pool.map(read, names))

    ways = {"Nothing": lambda: time.sleep(3),
            "The first page's document, at first": lambda: read("index"),
            "The list of functions, at first": lambda: read("functions"),
            "Every file's counts and text": read_all_files}
    print_table(["The coordinator serves", "Seconds", "/healthz, median ms", "Slowest ms"],
                [[way, *probe_during(site, action)] for way, action in ways.items()])


def run(options):
    profile, binaries, bundle = find_inputs(options)
    time_pages(options, compare_writing(options, profile, binaries, bundle))
    (options.scratch / "home").mkdir()
    covfarm = Covfarm(options.scratch, options.scratch / "home", options.covfarm)
    try:
        time_serving(Farm(covfarm), binaries)
    finally:
        covfarm.close()
