"""A real kube-apiserver and etcd judge the manifests. There is no kubelet and no KEDA: the pods'
commands run under bubblewrap, with the volumes, secrets and user that the server gives back."""
import base64
import json
import shutil
import subprocess
import urllib.request
from pathlib import Path

import pytest
import yaml

from farm_support import marks_in, once_each
from support import ROOT, free_port, tool, wait_until

MANIFESTS = ROOT / "deploy/kubernetes"


def kubectl(*arguments, **options):
    return tool("kubectl", "--namespace=covfarm", "--warnings-as-errors", *arguments, **options)


def get(name):
    return json.loads(kubectl("get", name, "--output=json"))


def stand_in_for(kind):
    """One of KEDA's kinds, without its schema."""
    plural = f"{kind.lower()}s"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    return {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
            "metadata": {"name": f"{plural}.keda.sh"},
            "spec": {"group": "keda.sh", "scope": "Namespaced",
                     "names": {"kind": kind, "plural": plural},
                     "versions": [{"name": "v1alpha1", "served": True, "storage": True,
                                   "schema": schema}]}}


def start_servers(daemons, run):
    etcd, peers = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    daemons("etcd", f"--data-dir={run}/etcd", f"--listen-client-urls={etcd}",
            f"--advertise-client-urls={etcd}", f"--listen-peer-urls={peers}")
    tool("openssl", "genrsa", "-out", run / "accounts.key")
    (run / "tokens").write_text("test,admin,1,system:masters\n")
    port = free_port()
    daemons("kube-apiserver", f"--etcd-servers={etcd}", f"--cert-dir={run}",
            "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", f"--secure-port={port}",
            "--endpoint-reconciler-type=none", f"--token-auth-file={run}/tokens",
            "--service-account-issuer=test", f"--service-account-key-file={run}/accounts.key",
            f"--service-account-signing-key-file={run}/accounts.key")
    server = {"server": f"https://127.0.0.1:{port}", "certificate-authority": "apiserver.crt"}
    (run / "config").write_text(json.dumps({
        "clusters": [{"name": "test", "cluster": server}],
        "users": [{"name": "test", "user": {"token": "test"}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "current-context": "test"}))


@pytest.fixture(scope="module", autouse=True)
def cluster(daemons):
    run = Path("/run/test-kubernetes")
    run.mkdir()
    start_servers(daemons, run)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KUBECONFIG", str(run / "config"))
        patch.setenv("KUBECACHEDIR", str(run / "cache"))
        wait_until(lambda: subprocess.run(["kubectl", "get", "--raw=/readyz"],
                                          capture_output=True).returncode == 0, 180)
        for kind in ("ScaledJob", "TriggerAuthentication"):
            kubectl("apply", "--filename=-", input=json.dumps(stand_in_for(kind)))
        kubectl("wait", "--for=condition=Established", "--all", "customresourcedefinitions")
        kubectl("apply", "--validate=strict", "--kustomize", MANIFESTS)
        yield


def as_job(spec):
    return json.dumps({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "trial"},
                       "spec": spec})


def test_what_keda_would_make_is_a_valid_job():
    spec = get("scaledjob/covfarm-worker")["spec"]["jobTargetRef"]
    kubectl("create", "--dry-run=server", "--filename=-", input=as_job(spec))


@pytest.mark.parametrize("change, words", [({"hostPID": True}, "restricted"),
                                           ({"restartPolicy": "OnFailure"}, "restartPolicy"),
                                           ({"volume": []}, "unknown field")])
def test_the_server_would_find_a_fault(change, words):
    spec = get("scaledjob/covfarm-worker")["spec"]["jobTargetRef"]
    spec["template"]["spec"] |= change
    with pytest.raises(AssertionError, match=words):
        kubectl("create", "--dry-run=server", "--filename=-", input=as_job(spec))


def test_the_plain_job_has_the_same_workers(tmp_path):
    copy = shutil.copytree(MANIFESTS, tmp_path / "manifests")
    listing = yaml.safe_load((copy / "kustomization.yaml").read_text())
    listing["resources"] = [name.replace("keda", "job") for name in listing["resources"]]
    (copy / "kustomization.yaml").write_text(json.dumps(listing))
    kubectl("apply", "--validate=strict", "--kustomize", copy)

    scaled = as_job(get("scaledjob/covfarm-worker")["spec"]["jobTargetRef"])
    jobs = get("job/covfarm-workers"), json.loads(
        kubectl("create", "--dry-run=server", "--filename=-", "--output=json", input=scaled))
    pods = [job["spec"]["template"]["spec"] for job in jobs]
    for pod in pods:
        container, = pod["containers"]
        container["args"] = [word for word in container["args"] if "--idle-exit" not in word]
    assert pods[0] == pods[1]


def secret(name):
    return {key: base64.b64decode(value).decode()
            for key, value in get(f"secret/{name}")["data"].items()}


def pod_command(template, volumes, *arguments):
    """The image is this machine's /usr. Claims are folders in `volumes`."""
    pod = template["spec"]
    container, = pod["containers"]
    identity = pod["securityContext"]
    command = ["bwrap", "--die-with-parent", "--unshare-pid", "--dev", "/dev", "--proc", "/proc",
               "--perms", "1777", "--tmpfs", "/tmp", "--chdir", container.get("workingDir", "/")]
    for folder in ("/bin", "/etc", "/lib", "/lib64", "/usr"):
        command += ["--ro-bind-try", folder, folder]
    for mount in container["volumeMounts"]:
        folder = volumes / mount["name"]
        volume = next((each for each in pod.get("volumes", []) if each["name"] == folder.name), {})
        if "secret" in volume:
            folder = volumes / volume["secret"]["secretName"]
        tool("install", "-d", "-m", "2770", "-g", identity["fsGroup"], folder)
        if "secret" in volume:
            for name, text in secret(folder.name).items():
                (folder / name).write_text(text)
        command += ["--ro-bind" if mount.get("readOnly") else "--bind", folder, mount["mountPath"]]
    return [*command, "setpriv", "--reuid", identity["runAsUser"],
            "--regid", identity["runAsGroup"], "--clear-groups", "--no-new-privs",
            "env", "-i", "PATH=/usr/bin:/bin", *container.get("command", ["covfarm"]),
            *container["args"], *arguments]


def await_readiness(template):
    container, = template["spec"]["containers"]
    probe = container["readinessProbe"]["httpGet"]
    port, = (each["containerPort"] for each in container["ports"] if each["name"] == probe["port"])

    def ready():
        try:
            return fetch(f"http://127.0.0.1:{port}{probe['path']}")
        except OSError:
            return False
    wait_until(ready)


def fetch(url, **headers):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(urllib.request.Request(url, headers=headers), timeout=30) as response:
        return response.read()


def workers_wanted():
    """Asks as KEDA's metrics-api scaler does."""
    trigger, = get("scaledjob/covfarm-worker")["spec"]["triggers"]
    authentication = get(f"triggerauthentication/{trigger['authenticationRef']['name']}")
    source, = authentication["spec"]["secretTargetRef"]
    token = secret(source["name"])[source["key"]]
    answer = json.loads(fetch(trigger["metadata"]["url"], Authorization=f"Bearer {token}"))
    return answer[trigger["metadata"]["valueLocation"]]


@pytest.mark.usefixtures("installed")
def test_a_night(daemons, project, tmp_path):
    coordinator = get("statefulset/covfarm")["spec"]["template"]
    daemons(*pod_command(coordinator, tmp_path))
    await_readiness(coordinator)
    for file in ("worker.access", "client.access", "http.token"):
        kubectl("create", "secret", "generic", f"covfarm-{Path(file).stem}",
                f"--from-file={file}=/dev/stdin",
                input=(tmp_path / "state/farm" / file).read_text().strip())
    assert workers_wanted() == 0

    tool("./build-with-coverage", cwd=project)
    project.rename(tmp_path / "build")
    tool("chown", "-R", "7411", tmp_path / "build")
    kubectl("create", "job", "first-night", "--from=cronjob/covfarm-nightly")
    job = get("job/first-night")["spec"]
    nightly = daemons(*pod_command(job["template"], tmp_path))
    assert wait_until(workers_wanted) == 1

    job = get("scaledjob/covfarm-worker")["spec"]["jobTargetRef"]
    worker = daemons(*pod_command(job["template"], tmp_path, "--idle-exit=5"))
    assert nightly.wait(120) == 0
    assert marks_in(tmp_path / "build/nightly.profdata") == once_each(16)
    assert "`TOTAL`" in (tmp_path / "build/coverage/report.md").read_text()
    assert workers_wanted() == 0
    assert worker.wait(60) == 0
