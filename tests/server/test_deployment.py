"""Installing and running the server, without a Docker engine or a cluster. See also `.ci/image`."""

import json
import os
import re
import socket
import subprocess
import sys
import tomllib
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


def compose(**variables):
    clean = {name: value for name, value in os.environ.items() if not name.startswith("FIRTH_")}
    command = ["docker-compose", "--profile", "train", "config", "--format", "json"]
    return json.loads(run(*command, cwd=ROOT, env=clean | variables))["services"]


def test_compose_passes_the_keys_only_when_they_are_set():
    assert compose()["server"]["environment"].get("FIRTH_API_KEYS") is None
    for keys in ("secret", ""):
        assert compose(FIRTH_API_KEYS=keys)["server"]["environment"]["FIRTH_API_KEYS"] == keys


def test_compose_publishes_on_loopback_and_shares_the_models():
    services = compose()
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
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert container["image"] == f"firth:{project['version']}"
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
