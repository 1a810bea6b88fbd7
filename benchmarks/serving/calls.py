"""The requests to send, in each server's own form, and how to check their replies."""

import json
from dataclasses import dataclass, field

import numpy as np

from benchmarks.environments import Unavailable

LENGTH_HEADER = "Inference-Header-Content-Length"
# Two fits within 1e-7 of the best cost may differ by nearly this much in a probability.
ALLOWED_ERROR = 1e-3


@dataclass(frozen=True)
class Call:
    label: str
    server: str
    path: str
    body: bytes
    expected: list[float]
    headers: dict[str, str] = field(default_factory=lambda: {"Content-Type": "application/json"})

    def check(self, server):
        reply = server.client.post(self.path, content=self.body, headers=self.headers)
        if not reply.is_success:
            raise Unavailable(f"answered {reply.status_code}")
        given = np.reshape(_probabilities(reply), (len(self.expected), -1))[:, -1]
        if not np.allclose(given, self.expected, rtol=0, atol=ALLOWED_ERROR):
            raise Unavailable("gave wrong probabilities")


class Calls:
    """Ways to ask one model about its first `count` training rows."""

    def __init__(self, contestants, model, count):
        self.model = model
        self.rows, self.expected = (
            contestants.rows[model][:count],
            contestants.expected[model][:count],
        )

    def ours(self):
        body = {"model_id": self.model, "features": self.rows}
        return self._json("logitd", "logitd", "/predict", body)

    def fastapi(self, label, path):
        return self._json(f"FastAPI + {label}", "FastAPI", path, {"features": self.rows})

    def model_servers(self):
        body = {"inputs": [self._tensor() | {"data": np.ravel(self.rows).tolist()}]}
        probabilities = {"outputs": [{"name": "predict_proba"}]}
        v1, v2 = f"/v1/models/{self.model}:predict", f"/v2/models/{self.model}/infer"
        return [
            self._json("MLServer", "MLServer", v2, body | probabilities),
            self._json("KServe v1", "KServe", v1, {"instances": self.rows}),
            self._json("KServe v2", "KServe", v2, body),
        ]

    def binary(self, server, output):
        raw = np.array(self.rows, "<f8").tobytes()
        head = {
            "inputs": [self._tensor() | {"parameters": {"binary_data_size": len(raw)}}],
            "outputs": [{"name": output, "parameters": {"binary_data": True}}],
        }
        head = json.dumps(head).encode()
        headers = {LENGTH_HEADER: str(len(head)), "Content-Type": "application/octet-stream"}
        path = f"/v2/models/{self.model}/infer"
        return Call(f"{server}, binary", server, path, head + raw, self.expected, headers)

    def _tensor(self):
        return {"name": "input-0", "datatype": "FP64", "shape": np.shape(self.rows)}

    def _json(self, label, server, path, body):
        return Call(
            label, server, path, json.dumps(body, separators=(",", ":")).encode(), self.expected
        )


def _probabilities(reply):
    if length := int(reply.headers.get(LENGTH_HEADER, 0)):
        (output,) = json.loads(reply.content[:length])["outputs"]
        return np.frombuffer(reply.content[length:], f"float{output['datatype'][2:]}")
    body = reply.json()
    if "outputs" in body:
        return body["outputs"][0]["data"]
    return body.get("probabilities") or body["predictions"]
