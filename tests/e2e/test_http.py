"""--http: who is let in, health, metrics and the JSON API."""
import base64
import configparser
import json
import resource
import signal
import socket
from urllib.parse import quote

from prometheus_client.parser import text_string_to_metric_families

from farm_support import MARKS, held, marks_in, once_each
from http_support import MARKUP, Site
from support import ROOT, TIMEOUT, profile_records, wait_until

END = b"Host: 127.0.0.1\r\n\r\n"
JOB_ROUTES = ("", "/failures", "/problems", "/modules", "/timeline", "/tests", "/history?test=a",
              "/series")
GUARDED = ("/", "/main.js", "/metrics", "/v1/scale", "/v1/workers", "/v1/jobs", "/v1/trend",
           "/v1/series", *(f"/v1/jobs/1{route}" for route in JOB_ROUTES))


def metrics(site):
    """As Prometheus's own parser reads them; a label's value follows the name."""
    families = list(text_string_to_metric_families(site.request("/metrics").body.decode()))
    assert all(family.documentation and family.type != "unknown" for family in families)
    return {" ".join([sample.name.removeprefix("covfarm_"), *sample.labels.values()]): sample.value
            for family in families for sample in family.samples}


def basic(login):
    return "Basic " + base64.b64encode(login.encode()).decode()


def send(site, request):
    connection = socket.create_connection((site.address.hostname, site.address.port), TIMEOUT)
    connection.sendall(request)
    return connection


def test_all_but_health_takes_a_viewers_token(farm, covfarm, tmp_path):
    site = Site(farm)
    farm.detach(["true"])
    assert site.request("/healthz", authorization=None).body == b"ok\n"
    for path in GUARDED:
        refused = site.request(path, authorization=None)
        assert (refused.status, site.request(path).status) == (401, 200), path
        assert "http.token" in refused.error and "Basic" in refused.headers["WWW-Authenticate"]
    for wrong in ("Bearer {}x", "Bearer ", "{}", "Digest {}", "Basic !", basic(site.token)):
        assert site.request("/metrics", authorization=wrong).status == 401, wrong
    for right in ("bearer {}", basic(f"anyone:{site.token}"), basic(f":{site.token}\n")):
        assert site.request("/metrics", authorization=right).status == 200, right
    access = configparser.ConfigParser()
    access.read(farm.client_access)
    client = access["covfarm access"]["token"]
    assert site.request("/metrics", authorization=f"Bearer {client}").status == 403

    covfarm("credential", "add", "ann", "--role", "viewer", "--state", farm.state, "-o", "ann",
            expect=0)
    covfarm("credential", "revoke", "http", "--state", farm.state, expect=0)
    assert "revoked" in site.request("/metrics").error
    ann = (tmp_path / "ann").read_text().strip()
    assert site.request("/metrics", authorization=f"Bearer {ann}").status == 200
    assert site.token not in farm.logs()


def test_a_wrong_request_is_told_why(farm):
    site = Site(farm)
    farm.detach(["true"])
    for path, status, cause in [
        ("/v2/jobs", 404, "nothing at '/v2/jobs'"),
        ("/v1/jobs/2", 404, "no job 2"),
        ("/v1/jobs/99999999999999999999", 404, "no job 9999"),
        ("/v1/jobs/%C3%A9", 404, "no job é"),
        ("/v1/jobs/1/test", 404, "nothing at '/v1/jobs/1/test'"),
        ("/v1/jobs/1/tests?count=0", 400, "from 1 to 1000"),
        ("/v1/jobs/1/history", 400, "name a test"),
        ("/v1/jobs/1/failures/1-1", 404, "no failure '1-1'"),
        ("/v1/jobs/1/artifacts/summary.json", 404, "not finished"),
        ("/v1/jobs/1/failures?after=-1", 400, "after takes a whole number"),
        ("/v1/jobs?finished=1001", 400, "from 0 to 1000"),
        ("/v1/scale?slots=0", 400, "from 1 to 4096"),
        ("/v1/scale?slots", 400, ""),
        ("/v1/trend?suite=%zz", 400, ""),
    ]:
        response = site.request(path)
        assert response.status == status and cause in response.error, (path, response.body)
    refused = site.request("/v1/jobs/1", "DELETE")
    assert (refused.status, refused.headers["Allow"]) == (405, "GET, HEAD")
    head, whole = site.request("/", "HEAD"), site.request("/")
    assert int(head.headers["Content-Length"]) == len(whole.body) > 0
    assert "default-src 'self'" in whole.headers["Content-Security-Policy"]


def test_a_browser_is_refused_with_a_page(farm):
    site = Site(farm)
    for path, token, status, words in [("/", "Bearer wrong", 401, b"token as the password"),
                                       ("/%3Cb%3E", "Bearer {}", 404, b"&lt;b&gt;")]:
        page = site.request(path, authorization=token, accept="text/html,*/*;q=0.8")
        assert (page.status, page.headers.get_content_type()) == (status, "text/html")
        assert words in page.body and b"<b>" not in page.body
        assert site.request(path, authorization=token, accept="*/*").error


def test_broken_and_idle_connections_harm_nobody(farm):
    site = Site(farm)
    with send(site, b"GET /healthz HT") as idle:
        for request in (b"\x16\x03\x01\x02\x00\r\n\r\n", b"GET\r\n\r\n",
                        b"GET /healthz?" + b"a" * 20_000 + b" HTTP/1.1\r\n" + END,
                        b"GET /healthz HTTP/1.1\r\nContent-Length: 5000\r\n" + END):
            with send(site, request) as connection:
                try:
                    assert b" 200 " not in connection.recv(100)
                except ConnectionResetError:
                    pass
        for _ in range(100):  # more than the limit, so each must give its place back
            send(site, b"GET /healthz HTTP/1.1\r\n" + END).close()
        wait_until(lambda: site.request("/healthz").status == 200)
        idle.sendall(b"TP/1.1\r\n" + END)
        assert b" 200 " in idle.recv(100)
    assert farm.coordinator.stop(signal.SIGTERM) == 0


def test_an_address_that_cannot_be_served_is_named(farm, covfarm):
    taken = Site(farm).address.netloc
    for address, cause in ((taken, f"cannot listen on http://{taken}"), ("7412", "--http")):
        assert cause in covfarm("coordinator", "--state", "other", "--listen", "127.0.0.1:0",
                                "--http", address, expect=2).stderr


def test_metrics_and_scale_follow_a_job(farm, marker, tmp_path):
    site = Site(farm)
    assert site.api("scale") == {"tests": 0, "workers": 0}
    job = farm.detach([f"{marker} {n}; {held(tmp_path, n)}" for n in range(5)],
                      "--per-test", "index")
    assert site.api("scale") == {"tests": 1, "workers": 1} and metrics(site)["jobs listing"] == 1

    worker = farm.start_worker("--name", "one", slots=2)
    wait_until(lambda: metrics(site)["tests_running"] == 2)
    assert metrics(site).items() >= {"jobs listing": 0, "jobs running": 1, "tests_left": 5,
                                     "workers": 1, "slots": 2, "store_healthy": 1}.items()
    assert site.api("scale?slots=2") == {"tests": 5, "workers": 3}
    (listed,) = site.api("workers")["workers"]
    assert (listed["name"], listed["slots"], listed["running"]) == ("one", 2, 2)

    farm.release()
    done = farm.job("wait", job, expect=0)
    assert worker.stop(signal.SIGTERM) == 0
    wait_until(lambda: metrics(site)["workers"] == 0)
    after = metrics(site)
    assert after.items() >= {"jobs running": 0, "tests_left": 0, "jobs_finished_total": 1,
                             "workers": 0, "workers_lost_total": 0,
                             "delta_bytes_total": done.summary["bytes"]["deltas"]}.items()
    assert after["deltas_accepted_total"] > 0
    manual = (ROOT / "docs/http.md").read_text()
    assert [name for name in after if f"`covfarm_{name.split()[0]}" not in manual] == []


def test_scale_asks_no_more_workers_for_a_job_that_they_turn_down(farm):
    site = Site(farm)
    job = farm.detach(["true"], "--directory", "/no/such/folder")
    assert site.api("scale")["workers"] == 1
    farm.start_worker()
    wait_until(lambda: site.api("scale")["workers"] == 0)
    assert farm.status(job)["state"] != "done"


def test_health_tells_when_the_state_cannot_be_stored(farm, marker):
    site = Site(farm, prefix=["sh", "-c", 'trap "" XFSZ; exec "$@"', "sh"])
    job = farm.detach([f"{marker} 0"])
    pid = farm.coordinator.process.pid
    limits = resource.prlimit(pid, resource.RLIMIT_FSIZE)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (4096, limits[1]))
    farm.start_worker()
    wait_until(lambda: site.request("/healthz").status == 503)
    assert metrics(site)["store_failures_total"] > 0
    resource.prlimit(pid, resource.RLIMIT_FSIZE, limits)
    assert marks_in(farm.job("wait", job, expect=0).profile) == once_each(1)
    assert site.request("/healthz").status == 200


def test_the_api_tells_of_a_job_while_it_runs_and_after_a_restart(farm, marker, tmp_path):
    site = Site(farm)
    farm.start_worker("--name", MARKUP)
    failing = f'''{marker} 1; printf "{MARKUP}\\377\\0end"; false'''
    crashing = f"{marker} 99999999; true"
    job = farm.detach([f"{marker} 0", failing, crashing, f"{marker} 2; {held(tmp_path, 2)}"],
                      "--junit", "junit.xml", "--per-module", "modules")
    farm.await_passed(job, 2)

    def check_findings(tests, processes):
        page = site.api(f"jobs/{job}/failures")
        (failure,) = page["failures"]
        assert (failure["test"], failure["worker"], page["more"]) == (failing, MARKUP, False)
        assert site.api(f"jobs/{job}/failures?after={page['next']}")["failures"] == []
        assert f"{MARKUP}\ufffd\ufffdend" in site.api(
            f"jobs/{job}/failures/{failure['id']}")["output"]
        (group,) = site.api(f"jobs/{job}/problems")["problems"]
        assert (group["count"], group["first"][0]["test"]) == (1, crashing)
        (module,) = site.api(f"jobs/{job}/modules")["modules"]
        assert (module["path"], module["processes"]) == (str(marker), processes)
        (lane,) = site.api(f"jobs/{job}/timeline")["workers"]
        assert lane["name"] == MARKUP
        assert sum(span["tests"] for span in lane["spans"]) == tests
        assert sum(span["failed"] for span in lane["spans"]) == 1
        seconds = site.api(f"jobs/{job}")["seconds"]
        assert all(0 <= span["start"] <= span["end"] <= seconds for span in lane["spans"])

    check_findings(3, processes=1)  # a failure's counts are held until the job closes
    farm.release()
    done = farm.job("wait", job, expect=1)
    assert farm.coordinator.stop(signal.SIGTERM) == 0
    site = Site(farm)
    check_findings(4, processes=3)
    status = site.api(f"jobs/{job}")
    assert status == farm.status(job) and site.api("jobs") == {"jobs": [status]}
    assert site.api("jobs?finished=0") == {"jobs": []}

    files = {name: site.request(f"/v1/jobs/{job}/artifacts/{name}") for name in status["artifacts"]}
    assert len(files) == 5 and {file.status for file in files.values()} == {200}
    assert files["profile.profdata"].body == done.profile.read_bytes()
    assert json.loads(files["summary.json"].body)["failed_tests"] == [failing]
    for outside in ("../../http.token", "..%2f..%2fhttp.token", "modules", ""):
        assert site.request(f"/v1/jobs/{job}/artifacts/{outside}").status == 404


def test_a_test_is_followed_over_its_labels_jobs(farm, marker, tmp_path):
    site = Site(farm)
    farm.start_worker("--name", "one", slots=2)
    fickle, slow = f"test -e 'ok & é' && {marker} 0", f"sleep 0.3; {marker} 1 # Slow"
    farm.job("wait", farm.detach([fickle, slow], "--label", "night"), expect=1)
    (tmp_path / "ok & é").touch()
    for commands, label in (([fickle], "other"), ([f"{marker} 2"], "night"), ([fickle], "night")):
        farm.job("wait", farm.detach(commands, "--label", label), expect=0)
    waiting = held(tmp_path, 0)
    job = farm.detach([fickle, waiting], "--label", "night")
    farm.await_passed(job, 1)

    def history(test, more=""):
        page = site.api(f"jobs/{job}/history?test={quote(test)}{more}")
        assert page["next"] is None
        return [(run["job"]["id"], run["result"] and run["result"]["verdict"])
                for run in page["runs"]]

    assert history(fickle) == [(5, "passed"), (4, "passed"), (1, "failed")]
    assert history(fickle, "&before=4") == [(1, "failed")]
    assert history(waiting) == [(5, None)] and history("no such test") == []

    first, second = site.api("jobs/1/tests")["tests"]
    assert first["seconds"] >= second["seconds"]
    assert site.api("jobs/1/tests?count=1") == {"tests": [first], "matches": 2}
    (found,) = site.api("jobs/1/tests?matching=sLOW")["tests"]
    assert (found["test"], found["worker"]) == (slow, "one") and found["seconds"] >= 0.3
    (failed,) = (test for test in (first, second) if test["verdict"] == "failed")
    assert site.api(f"jobs/1/failures/{failed['id']}")["test"] == fickle

    for query, jobs in (("before=3", [5, 2, 1]), ("label=other", [2]),
                        ("label=night&before=4&finished=1", [5, 3])):
        assert [each["id"] for each in site.api(f"jobs?{query}")["jobs"]] == jobs


def test_the_trend_outlives_its_jobs(farm, marker, tmp_path):
    site = Site(farm, "--keep-jobs", 1)
    farm.start_worker()
    assert site.api("trend") == {"suites": [], "suite": None, "points": []}
    suite = tmp_path / "night & day+é 100%.txt"
    for tests, options in ((2, []), (5, []), (5, ["--filter", "4$"])):
        suite.write_text("".join(f"{marker} {n}\n" for n in range(tests)))
        done = farm.job("submit", "--shared-fs", "--commands", suite, *options, expect=0)
    farm.job("wait", farm.detach([f"{marker} 0"]), expect=0)
    wait_until(lambda: site.request("/v1/jobs/1").status == 404)

    assert site.api("trend")["suites"][1:] == [str(suite)]
    points = site.api(f"trend?suite={quote(str(suite))}")["points"]
    assert site.api(f"trend?suite={quote(str(suite), safe='/+')}")["points"] == points
    assert [(point["job"], point["reach"]["functions"], point["partial"]) for point in points] == [
        (job, {"reached": reached, "total": MARKS + 1}, job == 3)
        for job, reached in ((1, 3), (2, 6), (3, 2))]
    records = profile_records(done.profile)[1].values()
    counters = [count for counts, _ in records for count in counts]
    assert points[-1]["reach"]["counters"] == {"reached": sum(map(bool, counters)),
                                               "total": len(counters)}
