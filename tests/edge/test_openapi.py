"""/docs and the document behind it."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.running import running


@pytest.fixture(scope="module")
def fresh():
    """A service of its own, since these tests delete what they find."""
    with running(store="memory") as service:
        service.document = service.client.get("/openapi.json").json()
        yield service


def operations(document):
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            yield method.upper(), path, operation


def prefilled(parameter):
    examples = [example["value"] for example in parameter.get("examples", {}).values()]
    return parameter.get("example", next(iter(examples), parameter["schema"].get("default")))


def test_home_leads_to_docs_that_load_nothing_from_elsewhere(client):
    page = client.get("/", headers={"accept": "text/html"}, follow_redirects=True)
    assert page.url.path == "/docs"
    links = re.findall(r'(?:src|href)="([^"]+)"', page.text)
    assert len(links) == 3
    for link in links:
        assert link.startswith("/docs/")
        assert client.get(link).status_code == 200
    assert client.get("/docs/__init__.py").status_code == 404


def test_the_schemas_are_complete(fresh):
    document = fresh.document
    references = set(re.findall(r"#/components/schemas/([\w-]+)", str(document)))
    assert references <= document["components"]["schemas"].keys()
    for method, path, operation in operations(document):
        assert ("requestBody" in operation) == (method in ("POST", "PUT")), path
        named = {p["name"] for p in operation["parameters"] if p["in"] == "path"}
        assert named == set(re.findall(r"{(\w+)}", path))
        for status, response in operation["responses"].items():
            assert status == "204" or all(c["schema"] for c in response["content"].values()), path
    train = document["paths"]["/train"]["post"]
    assert {"key": []} in train["security"]
    assert "multipart/form-data" in train["requestBody"]["content"]
    assert "target" in {parameter["name"] for parameter in train["parameters"]}


def test_every_prefilled_example_succeeds_from_top_to_bottom(fresh):
    for method, path, operation in operations(fresh.document):
        if method == "DELETE" or "{job_id}" in path:
            continue
        values = {"path": {}, "query": {}, "header": {}}
        for parameter in operation["parameters"]:
            if (value := prefilled(parameter)) is not None:
                values[parameter["in"]][parameter["name"]] = value
        bodies = [None]
        if "requestBody" in operation:
            examples = operation["requestBody"]["content"]["application/json"]["examples"]
            bodies = [example["value"] for example in examples.values()]
        for body in bodies:
            url = path.format(**values["path"])
            reply = fresh.client.request(method, url, params=values["query"], json=body)
            assert reply.is_success, (path, reply.text)


def test_schemathesis_finds_no_500_and_no_reply_off_its_schema(fresh, tmp_path):
    train = fresh.document["paths"]["/train"]["post"]["requestBody"]["content"]["application/json"]
    fresh.client.post("/train", json=next(iter(train["examples"].values()))["value"])
    # Left to itself it would ask only for models that do not exist.
    (tmp_path / "schemathesis.toml").write_text(
        '[parameters]\n"path.ref" = "exams"\n"path.version" = "1"\n"path.name" = "spare"\n'
        '"body.model_id" = "exams"\n'
    )
    checks = (
        "not_a_server_error,status_code_conformance,"
        "content_type_conformance,response_schema_conformance"
    )
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{fresh.url}/openapi.json"]
    command += ["--checks", checks, "--phases", "examples,fuzzing", "--max-examples", "8"]
    command += ["--seed", "1", "--generation-database", "none", "--suppress-health-check", "all"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-6000:]
