import subprocess
import sys
from pathlib import Path

import pytest

# Not checked: that all which fits the schema is accepted (a word may be unknown), and that all which does
# not is refused as a whole (a batch reports each query's error in its place).
CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
    "unsupported_method",
    "ignored_auth",
]
# Random strings are never words, and only an answer tests an answer's schema.
HOOKS = """
import schemathesis

WORDS = ["king", "Paris", "goverment", "river", "the cat sat", "red", "music"]

def known(value):
    if isinstance(value, dict):
        return {k: v if k in KEPT else known(v) for k, v in value.items() if k not in ("model", "version")}
    if isinstance(value, list):
        return [known(item) for item in value]
    return WORDS[sum(map(ord, value)) % len(WORDS)] if isinstance(value, str) else value

KEPT = {"unknown", "method", "metric", "pad", "missing", "encoding_format"}

@schemathesis.hook
def before_call(context, case, kwargs):
    # A list of the most texts at their longest is a gigabyte, which takes the client minutes to encode.
    if (size := len(repr((case.query, case.body)))) % 2 or size > 20_000_000:
        case.query, case.body = known(case.query), known(case.body)
"""


def test_no_optional_field_of_a_body_has_a_default_which_generators_take_for_required(server):
    document = server.get("/openapi.json").json()
    schemas = document["components"]["schemas"]
    bodies = [schema for name, schema in schemas.items() if name.endswith(("Query", "Request"))]
    assert len(bodies) > 20
    assert [name for body in bodies for name, field in body["properties"].items() if "default" in field] == []
    assert schemas["NeighborsQuery"]["properties"]["k"]["description"].endswith("Default: 10.")
    (k,) = (one for one in document["paths"]["/neighbors"]["get"]["parameters"] if one["name"] == "k")
    assert (k["required"], k["schema"]["default"]) == (False, 10)


@pytest.mark.system
def test_schemathesis_finds_no_500_and_no_mismatch(serve, tmp_path, monkeypatch):
    server = serve("--root-path", "/words", "--max-batch", 20, env={"FIRTH_API_KEYS": "secret"})
    (tmp_path / "hooks.py").write_text(HOOKS)
    monkeypatch.setenv("SCHEMATHESIS_HOOKS", "hooks")
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/openapi.json"]
    command += ["--checks", ",".join(CHECKS), "--header", "Authorization: Bearer secret", "--seed", "1"]
    command += ["--phases", "coverage,fuzzing", "--max-examples", "20", "--suppress-health-check", "all"]
    done = subprocess.run(
        [*command, "--request-timeout", "120"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    answered = {line["route"] for line in server.log("request") if line["status"] == 200}
    assert {"/analogy", "/neighbors", "/similarity", "/vector", "/resolve", "/v1/embeddings"} < answered
