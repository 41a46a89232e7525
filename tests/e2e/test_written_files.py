"""Every file that a person writes gives the right result however it was saved, or is refused."""
import json
import re
import shutil
import textwrap

import pytest

from farm_support import marks_in
from support import reference_run

MARK = "\ufeff"
# These apply to any text.
SAVED = {
    "clean": lambda text: text,
    "notepad": lambda text: MARK + text.replace("\n", "\r\n").rstrip(),
    "old-mac": lambda text: text.replace("\n", "\r"),
    "converted-twice": lambda text: text.replace("\n", "\r\r\n"),
    "trailing-blanks": lambda text: "\n \n" + text.replace("\n", " \t\n") + "\n\t\n",
    "indented": lambda text: re.sub(r"(?m)^(?=.)", "\t  ", text),
}
# These apply where each line stands alone.
TYPED = {
    **SAVED,
    "comments": lambda text: text.replace("\n", "\n\n  # a note\n \n"),
    "concatenated": lambda text: "".join(MARK + line for line in text.splitlines(True)),
}
UTF_16 = "as UTF-16 does: save it as UTF-8"


def each(forms):
    return pytest.mark.parametrize("form", forms.values(), ids=forms)


def save(path, text, encoding="utf-8"):
    path.write_bytes(text.encode(encoding))


@pytest.fixture
def folder(covfarm, tmp_path, marker):
    """covfarm works in it, under a locale that knows no accents."""
    covfarm.folder = tmp_path / "café au lait (2)"
    covfarm.folder.mkdir()
    covfarm.env["LC_ALL"] = "C"
    (covfarm.folder / "mý mark").symlink_to(marker)
    return covfarm.folder


# ---- covfarm.conf, command lists and test lists ----

@each(TYPED)
def test_a_job(covfarm, folder, form):
    save(folder / "la liste é", form("".join(f"'./mý mark' {n}\n" for n in (0, 1, 1, 2, 3))))
    save(folder / "ses noms é",
         form("".join(f"'./mý mark' {n}\n" for n in (0, 1, "1 #2", 3))))
    save(folder / "covfarm.conf", form(
        "[ job ]\ncommands =  la liste é ;\ntests-from\t=\tses noms é\noutput=à moi\n"
        "filter-out = ý mark. 3$|x #2\nstrict = True\naudit = false\n[run]\nslots = 1\n"))
    covfarm("run", expect=0)
    assert marks_in(folder / "à moi") == {0: 1, 1: 2}


def test_commands_through_a_pipe_and_in_latin_1(covfarm, folder):
    (folder / "caf\udce9").symlink_to("mý mark")
    save(folder / "latin", "./café 1\n", "latin-1")
    job = covfarm.job("run", "--commands", "/dev/stdin", "--commands", "latin",
                      input=SAVED["notepad"]("'./mý mark' 0\n"), expect=0)
    assert marks_in(job.profile) == {0: 1, 1: 1}


@pytest.mark.parametrize("text, cause", [
    ("[jobs]\n", "not [jobs]"), ("[job]\ntimeot = 3\n", "timeot"), ("lit = x\n", "group"),
    ("[job]\naudit = yes\n", "true or false"), ("[job]\noutput =\n", "no value"),
    ("[job]\nretries = many\n", "many"), ("[job]\nconfig = other\n", "no setting")])
def test_a_bad_covfarm_conf_is_named_with_the_cause(covfarm, folder, text, cause):
    save(folder / "covfarm.conf", text)
    said = covfarm("run", expect=2).stderr
    assert "covfarm.conf" in said and cause in said
    covfarm("run", "--help", expect=0)


@pytest.mark.parametrize("text, warning, run", [
    ("filter-out = 0 # for now", "a comment needs a line of its own", [0, 1]),
    ('filter-out = " 0$"', "the quotes in the setting filter-out", [0, 1]),
    ("filter-out = 0$\n[job]\nfilter-out=1$", "filter-out twice in [job]", [0]),
    ("filter-out = 1$|x #[0-9]", None, [0])])
def test_a_doubtful_setting_is_taken_as_written_with_a_warning(covfarm, folder, text, warning, run):
    save(folder / "covfarm.conf", f"[job]\n{text}\n")
    job = covfarm.run([f"'./mý mark' {number}" for number in range(2)], expect=0)
    assert warning in job.stderr if warning else "the setting" not in job.stderr
    assert sorted(marks_in(job.profile)) == run


# ---- merge's lists ----

@each(TYPED)
def test_lists_of_profiles(covfarm, folder, form):
    raw = reference_run([f"'./mý mark' {n}" for n in range(4)], folder)
    for n in range(4):
        shutil.move(next((raw / str(n)).iterdir()), folder / f"n° {n}")
    save(folder / "list", form("n° 0\n3 ,\tn° 1\n"))
    save(folder / "words", form("-j=1  \t'n° 2'\n\"-weighted-input=5,n° 3\"\n"))
    covfarm("merge", "-f", "list", "@words", "-f", "-", "-o", "sum", input=form("6,n° 0\n"),
            expect=0)
    assert marks_in(folder / "sum") == {0: 7, 1: 3, 2: 1, 3: 5}


# ---- Access files ----

def test_access_files(farm, folder):
    farm.start_coordinator()
    job = farm.detach(["true"])
    whole = farm.client_access.read_text()
    for name, form in TYPED.items():
        save(folder / "accès", form(whole.replace("=tls", " =\ttls", 1)))
        said = farm.covfarm("status", "--json", "--access", "accès", expect=0).stdout
        assert [each["id"] for each in json.loads(said)["jobs"]] == [job], name
    for damaged in (whole[:-100], textwrap.fill(whole, 72, replace_whitespace=False)):
        save(folder / "accès", damaged)
        assert re.search("access file.* is damaged",
                         farm.covfarm("status", "--access", "accès", expect=2).stderr)


# ---- JSON ----

@each(SAVED)
def test_a_saved_report(covfarm, folder, form):
    report = {"report_version": 1, "incomplete": False, "files": [
        {"path": "/src/é b.c", "summary": {"lines": {"covered": 3, "count": 4}}}]}
    save(folder / "saved", form(json.dumps(report, indent=1, ensure_ascii=False)))
    assert re.search(r"é b\.c +3/4 ", covfarm("report", "saved", expect=0).stdout)


def test_a_summary_to_rerun(covfarm, folder):
    save(folder / "earlier", SAVED["notepad"]('{"failed_tests": [\n"\'./mý mark\' 1"\n]}\n'))
    job = covfarm.run([f"'./mý mark' {n}" for n in range(2)], "--rerun-failed", "earlier", expect=0)
    assert marks_in(job.profile) == {1: 1}


def test_a_compilation_database_and_its_response_files(covfarm, folder):
    entry = {"directory": ".", "file": "x.c", "arguments": ["./mý mark", "@flags é"]}
    save(folder / "database", SAVED["notepad"](json.dumps([entry], indent=1, ensure_ascii=False)))
    save(folder / "flags é", SAVED["notepad"]("5\n-c x.c\n"))
    job = covfarm.job("run", "--compile-commands", "database", expect=1)  # more words fail a marker
    assert marks_in(job.profile) == {5: 1}


# ---- Patches ----

SOURCES = {
    "é one.c": "int one(int n) {\n    if (n == 1)\n        return 0;\n\n    return n - 2;\n}\n",
    "two.c": "int two(void) {\n    return 0;\n}\n",
    "main.c": "int one(int), two(void);\n"
              "int main(int n, char **v) {\n    return n < 3 ? one(n) : two();\n}\n",
}
ONE = """@@ -2,5 +2,5 @@
     if (n == 1)
         return 0;
\x20
-    return n - 2;
+    return n - 3;
 }
"""
TWO = "@@ -2 +2 @@\n-    return 0;\n+    return 1;\n"
TIME = "\t2020-01-02 03:04:05.000000000 +0000"
GIT_PATCH = (f"diff --git a/é one.c b/é one.c\n--- a/é one.c\t\n+++ b/é one.c\t\n{ONE}"
             f"diff --git a/two.c b/two.c\nindex 1..2 100644\n--- a/two.c\n+++ b/two.c\n{TWO}")
PLAIN_PATCH = (f"--- old/é one.c{TIME}\n+++ new/é one.c{TIME}\n{ONE}"
               f"--- two.c.orig\n+++ two.c\n{TWO}")
PASTED = {
    **SAVED,
    "concatenated": lambda text: re.sub(r"(?m)^(?=diff |--- old|--- two)", MARK, text),
    "from-a-terminal": str.expandtabs,
    "mailed": lambda text: "Hello,\n\n" + re.sub(r"(?m)[ \t]+$", "", text) + "-- \n2.39.5\n",
}


def test_patches(covfarm, folder, build):
    program = build(SOURCES)
    tests = [f"{program}", f"{program} a", f"{program} a b"]
    covfarm.run(tests, "--per-test", "index", expect=0)

    def affected(text, expect, encoding="utf-8"):
        save(folder / "mön patch", text, encoding)
        return covfarm("affected", "--per-test", "index", "--diff", "mön patch", expect=expect)

    for name, form in PASTED.items():
        for patch in (GIT_PATCH, PLAIN_PATCH):
            said = affected(form(patch), 0)
            assert sorted(said.stdout.splitlines()) == tests[1:], name
            assert said.stderr.endswith("2 of 3 tests (66.7%): 2 at a changed line\n"), name
    # Nothing tells this line from an empty one of the source.
    longer = GIT_PATCH.replace("+2,5 @@\n", "+2,5 @@\n\n")
    assert "line 4 is longer than its heading says" in affected(longer, 2).stderr
    assert UTF_16 in affected(GIT_PATCH, 2, "utf-16").stderr


# ---- UTF-16, which Windows PowerShell writes ----

@pytest.mark.parametrize("words, cause", [
    ("run --commands wide", UTF_16), ("submit --access none --shared-fs --commands wide", UTF_16),
    ("run --commands /dev/null --tests-from wide", UTF_16), ("run --config wide", UTF_16),
    ("run --commands /dev/null --rerun-failed wide", UTF_16), ("status --access wide", UTF_16),
    ("run --compile-commands wide", UTF_16), ("merge -o sum -f wide", UTF_16),
    ("merge -o sum @wide", UTF_16), ("report wide", "JSON in UTF-8")])
def test_utf_16_is_refused(covfarm, folder, words, cause):
    save(folder / "wide", "[]\r\n", "utf-16")
    said = covfarm(*words.split(), expect=2).stderr
    assert "wide" in said and cause in said
