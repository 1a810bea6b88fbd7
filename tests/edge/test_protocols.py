"""The standard protocols on the wire. tests/clients drives them with the real clients."""

import json
import struct

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from app.formats.payload import Payload
from app.protocols.open_inference import most_binary_texts
from app.schemas.protocols import InferResponse
from tests.edge import models
from tests.edge.models import error_of

LENGTH = "inference-header-content-length"


def tensor(data, shape=None, name="input-0", datatype="FP64"):
    return {"name": name, "shape": shape or np.shape(data), "datatype": datatype, "data": data}


def binary_tensor(size, shape, name="input-0", datatype="FP64"):
    parameters = {"binary_data_size": size}
    return {"name": name, "shape": shape, "datatype": datatype, "parameters": parameters}


def infer(client, ref, inputs, raw=None, **more):
    text = json.dumps({"inputs": inputs, **more}).encode()
    headers = {} if raw is None else {LENGTH: str(len(text))}
    return client.post(f"/v2/models/{ref}/infer", content=text + (raw or b""), headers=headers)


def outputs(reply):
    assert reply.status_code == 200, reply.text
    found = InferResponse.model_validate_json(reply.content).outputs
    return {output.name: np.reshape(output.data, output.shape) for output in found}


def assert_right(reply, known, rows=slice(None)):
    found = outputs(reply)
    assert found["predict"].tolist() == known.predictions[rows]
    assert_allclose(found["predict_proba"], known.probabilities[rows], atol=1e-6)


@pytest.mark.parametrize("model", ["numeric", "three_classes"])
def test_a_matrix_flat_nested_or_as_one_row(client, request, model):
    known = request.getfixturevalue(model)
    flat = tensor(known.matrix.ravel().tolist(), known.matrix.shape)
    assert_right(infer(client, known.model_id, [flat]), known)
    assert_right(infer(client, known.model_id, [tensor(known.rows)]), known)
    assert_right(infer(client, known.model_id, [tensor(known.rows[0])]), known, slice(1))


@pytest.mark.parametrize("datatype", ["FP16", "FP32", "FP64"])
def test_a_binary_matrix(client, numeric, datatype):
    raw = numeric.matrix.astype(f"float{datatype[2:]}").tobytes()
    inputs = [binary_tensor(len(raw), numeric.matrix.shape, datatype=datatype)]
    assert_right(infer(client, numeric.model_id, inputs, raw), numeric)


def test_a_large_binary_matrix_in_and_out(client, numeric):
    matrix = np.tile(numeric.matrix, (700, 1))
    wanted = [{"name": "predict_proba", "parameters": {"binary_data": True}}]
    inputs = [binary_tensor(matrix.nbytes, matrix.shape)]
    reply = infer(client, numeric.model_id, inputs, matrix.tobytes(), outputs=wanted)
    found = np.frombuffer(reply.content[int(reply.headers[LENGTH]) :]).reshape(-1, 2)
    assert_allclose(found, np.tile(numeric.probabilities, (700, 1)), atol=1e-6)


def test_columns_bind_by_name_in_json_and_binary_together(client, mixed):
    plans = [row["plan"].encode() for row in mixed.rows]
    raw = b"".join(struct.pack("<I", len(plan)) + plan for plan in plans)
    inputs = [
        tensor([[row["member"]] for row in mixed.rows], name="member", datatype="BOOL"),
        binary_tensor(len(raw), [len(plans)], "plan", "BYTES"),
        tensor([row["age"] for row in mixed.rows], name="age", datatype="INT64"),
    ]
    assert_right(infer(client, mixed.model_id, inputs, raw), mixed)
    assert "age" in error_of(infer(client, mixed.model_id, inputs[:2], raw), 400)


def test_many_binary_texts_are_scored_in_a_child(client, mixed):
    copies = 100
    plans = [row["plan"].encode() for row in mixed.rows] * copies
    raw = b"".join(struct.pack("<I", len(plan)) + plan for plan in plans)
    inputs = [binary_tensor(len(raw), [len(plans)], "plan", "BYTES")]
    for name, datatype, code in ("age", "INT8", "i1"), ("member", "BOOL", "?"):
        raw += np.array([row[name] for row in mixed.rows] * copies, code).tobytes()
        inputs.append(binary_tensor(len(plans), [len(plans)], name, datatype))
    reply = infer(client, mixed.model_id, inputs, raw)
    assert_allclose(
        outputs(reply)["predict_proba"], np.tile(mixed.probabilities, (copies, 1)), 1e-5
    )

    sent, length = reply.request.content, reply.request.headers["inference-header-content-length"]
    assert most_binary_texts(length, Payload("json", sent, len(sent))) >= len(plans)
    numbers = sent.replace(b"BYTES", b"UINT8")
    assert most_binary_texts(length, Payload("json", numbers, len(sent))) == 0


def test_a_matrix_of_text(client, mixed):
    rows = [[str(row["age"]), row["plan"], str(row["member"]).lower()] for row in mixed.rows]
    assert_right(infer(client, mixed.model_id, [tensor(rows, datatype="BYTES")]), mixed)


def test_notices_and_parameters(client, mixed):
    inputs = [tensor([[1, "gold", True]], [1, 3], datatype="BYTES")]
    body = infer(client, mixed.model_id, inputs, id="7", parameters={"threshold": 0}).json()
    assert (body["id"], body["outputs"][0]["data"]) == ("7", ["yes"])
    assert body["parameters"]["notices"].startswith("unseen_level")
    reply = infer(client, mixed.model_id, inputs, parameters={"strict": True})
    assert "gold" in error_of(reply, 400)


@pytest.mark.parametrize(
    ("classes", "datatype"), [((False, True), "BOOL"), ((-1, 1), "INT64"), (("n", "y"), "BYTES")]
)
def test_labels_keep_their_type(client, classes, datatype):
    known = models.numeric(client, classes)
    output = infer(client, known.model_id, [tensor(known.rows)]).json()["outputs"][0]
    assert output["datatype"] == datatype
    assert json.dumps(output["data"]) == json.dumps(known.predictions)


def test_versions_and_metadata(client, mixed):
    first = models.numeric(client, name="edge-versions")
    second = models.numeric(client, name="edge-versions", l2=50)
    for ref, version, model in ("", "2", second), ("/versions/1", "1", first):
        body = infer(client, f"edge-versions{ref}", [tensor([1, 2, 3])]).json()
        assert (body["model_name"], body["model_version"]) == ("edge-versions", version)
        assert body["parameters"]["model_id"] == model.model_id
    metadata = client.get("/v2/models/edge-versions/versions/1").json()
    assert metadata["versions"] == ["1", "2"]
    assert metadata["inputs"] == [{"name": "input-0", "datatype": "FP64", "shape": [-1, 3]}]
    columns = client.get(f"/v2/models/{mixed.model_id}").json()["inputs"]
    assert {c["name"]: c["datatype"] for c in columns} == {
        "age": "FP64",
        "plan": "BYTES",
        "member": "BOOL",
    }
    assert client.get("/v2/models/edge-versions/versions/2/ready").json()["ready"]
    error_of(client.get("/v2/models/edge-versions/versions/3/ready"), 404)


@pytest.mark.parametrize(
    ("inputs", "raw", "words"),
    [
        ([tensor([1, 2, 3, 4], [1, 3])], None, "4 values"),
        ([tensor([1, 2, 3], [10**18, 3])], None, "3 values"),
        ([tensor([[1, 2], [3, 4], [5, 6]], [2, 3])], None, "nested"),
        ([tensor([[1, 2], [3, 4, 5, 6]], [2, 3])], None, "2 values"),
        ([tensor([], [0, 3])], None, "empty"),
        ([tensor([1, 2])], None, "takes 3"),
        ([tensor([1, 2, 3], datatype="FP128")], None, "inputs[0].datatype"),
        ([tensor([1], name="x1")] * 2, None, "twice"),
        ([tensor([1], name="x1"), tensor([1, 2], name="x2")], None, "one column"),
        ([binary_tensor(24, [1, 3])], None, "Inference-Header-Content-Length"),
        ([binary_tensor(24, [1, 3])], bytes(25), "follow the last"),
        ([binary_tensor(23, [1, 3])], bytes(23), "no whole number"),
        ([binary_tensor(24, [1, 3])], struct.pack("<3d", 1, np.inf, 3), "row 1"),
        ([binary_tensor(5, [1], datatype="BYTES")], b"\x09\0\0\0a", "not valid BYTES"),
        ([binary_tensor(5, [1], datatype="BYTES")], b"\x01\0\0\0\xff", "not valid BYTES"),
    ],
)
def test_bad_tensors(client, numeric, inputs, raw, words):
    assert words in error_of(infer(client, numeric.model_id, inputs, raw), 400)


CELLS = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text(max_size=3)
    | st.just(10**400),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.just("age"), inner),
    max_leaves=4,
)


@settings(max_examples=60)
@given(cells=st.lists(CELLS, min_size=3, max_size=3), text=st.booleans())
def test_every_protocol_gives_the_verdict_of_predict(service, numeric, mixed, cells, text):
    client = service.client
    ref, names = (mixed.model_id, mixed.rows[0]) if text else (numeric.model_id, ["x1", "x2", "x3"])
    native = client.post("/predict", content=json.dumps({"model_id": ref, "features": [cells]}))
    kserve = client.post(f"/v1/models/{ref}:predict", content=json.dumps({"instances": [cells]}))
    matrix = infer(client, ref, [tensor(cells, [1, 3])])
    columns = infer(client, ref, [tensor([c], [1], n) for c, n in zip(cells, names, strict=True)])
    if native.status_code != 200:
        assert native.status_code in (400, 422)
        assert kserve.status_code == matrix.status_code == columns.status_code == 400
    else:
        expected = native.json()["probabilities"]
        assert_allclose(kserve.json()["probabilities"], expected)
        assert_allclose(outputs(matrix)["predict_proba"][:, 1], expected)
        assert_allclose(outputs(columns)["predict_proba"][:, 1], expected)


def test_kserve_v1(client, numeric, mixed):
    for ref, known in ("edge-numeric:1", numeric), (mixed.model_id, mixed):
        reply = client.post(f"/v1/models/{ref}:predict", json={"instances": known.rows})
        assert reply.json()["predictions"] == known.predictions
        assert client.get(f"/v1/models/{ref}").json() == {"name": ref, "ready": True}
    assert "instances" in error_of(client.post("/v1/models/edge-numeric:predict", json={}), 400)
    error_of(client.post("/v1/models/nobody:predict", json={"instances": [[1]]}), 404)
