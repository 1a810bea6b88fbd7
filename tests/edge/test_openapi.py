"""/docs and the document behind it."""

import re
import subprocess
import sys
from pathlib import Path
from typing import get_args

import pytest

from app.edge.openapi import EXAMPLE_NAME
from app.errors import ErrorCode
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
    assert len(links) == 6
    for link in links:
        assert link.startswith(("/docs/", "/openapi.json"))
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


def parts(node):
    """Every object in a document, but for the maps of properties, whose keys are not keywords."""
    if isinstance(node, dict):
        yield node
        for key, value in node.items():
            yield from parts(list(value.values()) if key == "properties" else value)
    elif isinstance(node, list):
        for item in node:
            yield from parts(item)


def test_no_schema_has_a_shape_that_client_generators_get_wrong(fresh):
    schemas = fresh.document["components"]["schemas"]

    def is_array(branch):
        named = schemas.get(branch.get("$ref", "").rpartition("/")[2], branch)
        return named.get("type") == "array" or any(map(is_array, named.get("anyOf", ())))

    for part in parts(fresh.document["paths"] | schemas):
        assert "default" not in part, part
        assert sum(map(is_array, part.get("anyOf", []) + part.get("oneOf", []))) <= 1, part
    assert "Default: `0.5`." in schemas["PortableModel"]["properties"]["threshold"]["description"]
    assert schemas["ErrorDetail"]["properties"]["code"]["enum"] == list(get_args(ErrorCode))


def test_operations_have_short_names_and_parameters_have_one_type(fresh):
    found = [operation for _, _, operation in operations(fresh.document)]
    names = [operation["operationId"] for operation in found]
    assert len(set(names)) == len(names), "give a route's function a name of its own"
    assert [name for name in names if not re.fullmatch(r"[a-z_]{1,24}", name)] == []
    for parameter in (parameter for operation in found for parameter in operation["parameters"]):
        assert parameter["schema"]["type"] != "object", parameter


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
        f'[parameters]\n"path.ref" = "{EXAMPLE_NAME}"\n"path.version" = "1"\n'
        f'"path.name" = "spare"\n"body.model_id" = "{EXAMPLE_NAME}"\n'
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
