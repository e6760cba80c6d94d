"""The ways to install and run the server, as far as they go without a Docker engine or a cluster."""

import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import httpx
import pytest

import firth

pytestmark = pytest.mark.system
ROOT = Path(__file__).parents[2]


def run(*command, **options):
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def assert_serves_the_builtin_model(server):
    assert server.get("/analogy", a="man", b="king", c="woman").json()["results"][0]["word"] == "queen"
    assert [server.get(path).status_code for path in ("/", "/explorer/app.js", "/openapi.json")] == [200] * 3


def releases(listing):
    return {re.sub("[_.]", "-", name.lower()): v for name, v in re.findall(r"(\S+)==(\S+)", listing)}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_serves_outside_the_checkout(source, serve, tmp_path):
    package = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run("uv", "build", "--out-dir", tmp_path, ROOT)  # by way of the source distribution
        (package,) = tmp_path.glob("*.whl")
    run("uv", "venv", "--python", sys.executable, "env", cwd=tmp_path)
    run("uv", "pip", "install", "--python", "env", "-c", ROOT / "constraints.txt", package, cwd=tmp_path)
    assert_serves_the_builtin_model(serve(program=[tmp_path / "env/bin/firth"]))


class Image:
    """Plays the Dockerfile's instructions with its absolute paths moved under `root`."""

    def __init__(self, root):
        self.root, self.stages = root, {}
        text = (ROOT / "Dockerfile").read_text().replace("\\\n", " ")
        for line in self.moved(text).splitlines():
            word, _, rest = line.partition(" ")
            if word == "FROM":
                parent, _, name = rest.split()
                stage = self.stages[name] = [("FROM", parent)]
            elif word.isupper():
                stage.append((word, rest))

    def moved(self, text):
        return re.sub(r"/(opt/firth|var/cache/firth|models|corpus|tmp)\b", rf"{self.root}/\1", text)

    def all(self, stage, word):
        own = [rest for kind, rest in self.stages[stage] if kind == word]
        parent = self.stages[stage][0][1]
        return [*self.all(parent, word), *own] if parent in self.stages else own

    def install(self, stage):
        path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        for word, rest in self.stages[stage]:
            if word == "RUN":
                run("sh", "-c", rest, cwd=self.root / "context", env=os.environ | {"PATH": path})

    def environment(self, stage):
        pairs = [pair for line in self.all(stage, "ENV") for pair in shlex.split(line)]
        return dict(os.path.expandvars(pair).split("=", 1) for pair in pairs)


@pytest.fixture
def image():
    with tempfile.TemporaryDirectory() as name:  # pytest's own folder is closed to other users
        (root := Path(name)).chmod(0o755)
        for folder in ("context", "models", "corpus", "tmp", "var/cache/firth"):
            (root / folder).mkdir(parents=True)
        for kept in re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.MULTILINE):
            for path in ROOT.glob(kept):
                (shutil.copytree if path.is_dir() else shutil.copy)(path, root / "context" / path.name)
        yield Image(root)


@pytest.fixture(scope="module")
def compose():
    return json.loads(run("docker-compose", "--profile", "train", "config", "--format", "json", cwd=ROOT))


def test_the_images_commands_install_serve_and_train(image, compose, serve):
    image.install("serving-packages")
    installed = releases(run(image.root / "opt/firth/bin/pip", "freeze", "--exclude", "firth"))
    assert installed.items() <= releases((ROOT / "constraints.txt").read_text()).items()
    assert "numba" not in installed

    *_, seed, models = image.all("base", "COPY")[0].split()
    shutil.copy(image.root / "context" / seed, models)
    environment = image.environment("server") | {"FIRTH_HOST": "127.0.0.1", "FIRTH_PORT": str(free_port())}
    environment |= compose["services"]["server"]["environment"]
    (entry,), (command,), (user,) = (image.all("server", word) for word in ("ENTRYPOINT", "CMD", "USER"))
    assert (json.loads(command), int(user) > 0) == (["serve"], True)
    become = []
    if os.geteuid() == 0:
        os.chown(environment["FIRTH_CACHE"], int(user), 0)
        become = ["setpriv", "--reuid", user, "--regid", user, "--clear-groups"]
    server = serve(program=[*become, *json.loads(entry)], env=environment, cwd=image.root)
    assert_serves_the_builtin_model(server)
    check = json.loads(image.all("server", "HEALTHCHECK")[0].partition("CMD")[2])
    run(*check, env=environment)

    image.install("training-packages")
    words = list(firth.open())[100:400]
    lines = (" ".join(words[(line * step) % 300] for step in range(1, 30)) for line in range(3000))
    (image.root / "corpus/text.txt").write_text("\n".join(lines))
    training = map(image.moved, compose["services"]["trainer"]["command"])
    run(*json.loads(entry), *training, env=image.environment("trainer"))
    assert server.get("/neighbors", word=words[1], model="trained").status_code == 200

    assert server.stop() == 0
    assert subprocess.run(check, env=environment, capture_output=True).returncode == 1


def test_compose_publishes_on_loopback_and_shares_the_models(compose):
    services = compose["services"]
    assert [port["host_ip"] for service in services.values() for port in service.get("ports", ())] == [
        "127.0.0.1"
    ]
    assert all(service["read_only"] for service in services.values())
    mounts = [
        next(v for v in services[name]["volumes"] if v.get("source") == "models")
        for name in ("server", "trainer")
    ]
    assert [mount.get("read_only", False) for mount in mounts] == [True, False]


def test_the_kubernetes_manifests_command_and_probes(serve, tmp_path, publish, eventually):
    import yaml

    deployment, _ = yaml.safe_load_all((ROOT / "deploy/kubernetes.yaml").read_text())
    (container,) = deployment["spec"]["template"]["spec"]["containers"]
    publish(tmp_path / "model.firth")
    arguments = [tmp_path if argument == "/models" else argument for argument in container["args"][1:]]
    server = serve(*arguments, env={variable["name"]: "secret" for variable in container["env"]})
    for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
        eventually(lambda probe=probe: server.get(container[probe]["httpGet"]["path"]).status_code == 200)
    assert server.get("/info").status_code == 401


def test_nginx_loses_no_request_when_a_server_is_killed(serve, tmp_path, load, eventually):
    servers, port = [serve("--preload"), serve("--preload")], free_port()
    eventually(lambda: all(server.get("/readyz").is_success for server in servers))
    configuration = (ROOT / "deploy/nginx.conf").read_text()
    for pattern, replacement in {
        r"resolver .*": "",  # Docker's DNS is not here: the two addresses stand in for it
        r"server server:8000 resolve (.*)": "".join(rf"server {s.url[7:]} \1" for s in servers),
        r"listen 8080": f"listen 127.0.0.1:{port}",
        r"/tmp/": f"{tmp_path}/",
    }.items():
        configuration, count = re.subn(pattern, replacement, configuration)
        assert count, pattern
    (tmp_path / "nginx.conf").write_text(configuration)
    url = f"http://127.0.0.1:{port}"

    def ask(http):
        single = http.get("/similarity?a=cat&b=dog").raise_for_status().json()
        batch = http.post("/similarity", json={"queries": [{"a": "cat", "b": "dog"}]}).raise_for_status()
        assert batch.json()["answers"] == [single]

    proxy = subprocess.Popen(["nginx", "-e", "stderr", "-c", tmp_path / "nginx.conf", "-g", "daemon off;"])
    try:
        eventually((tmp_path / "nginx.pid").exists)
        with load(url, ask, threads=8) as traffic:
            traffic.wait_for(200)
            assert all(server.metric("firth_words_total") for server in servers)
            servers[0].kill()
            traffic.wait_for(500)
        assert (
            httpx.post(f"{url}/vector", content=bytes(9 << 20)).json()["type"] == "urn:firth:body-too-large"
        )
        servers[1].kill()
        with pytest.raises(firth.UnavailableError):
            firth.connect(url, retries=0).vector("cat")
    finally:
        proxy.terminate()
        proxy.wait()
