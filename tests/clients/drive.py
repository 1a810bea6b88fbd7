"""Runs in the clients' environment: asks a service through each client, and prints the answers."""

import asyncio
import json
import sys

import kserve
import numpy as np
import tritonclient.http as triton
from tritonclient.utils import InferenceServerException, np_to_triton_dtype


def triton_input(name, array, **options):
    tensor = triton.InferInput(name, list(array.shape), np_to_triton_dtype(array.dtype))
    return tensor.set_data_from_numpy(array, **options)


def arrays(result):
    labels = [x.decode() if isinstance(x, bytes) else x for x in result("predict").tolist()]
    return [labels, result("predict_proba").tolist()]


def ask_triton(url, matrix, columns):
    with triton.InferenceServerClient(url.removeprefix("http://")) as client:
        name = client.get_model_metadata("clients-numeric")["inputs"][0]["name"]
        binary = [triton_input(name, matrix)]
        as_json = [triton.InferRequestedOutput(n, False) for n in ("predict", "predict_proba")]
        results = {
            "binary": client.infer("clients-numeric", binary),
            "version": client.infer("clients-numeric", binary, model_version="1"),
            "gzip": client.infer("clients-numeric", binary, request_compression_algorithm="gzip"),
            "json": client.infer(
                "clients-numeric", [triton_input(name, matrix, binary_data=False)], outputs=as_json
            ),
            "columns": client.infer("clients-mixed", [triton_input(*c) for c in columns.items()]),
        }
        answers = {key: arrays(result.as_numpy) for key, result in results.items()}
        try:
            client.infer("nobody", binary)
        except InferenceServerException as error:
            answers["error"] = error.message()
        answers["health"] = [
            client.is_server_live(),
            client.is_server_ready(),
            client.is_model_ready("clients-numeric"),
            not client.is_model_ready("nobody"),
            "binary_tensor_data" in client.get_server_metadata()["extensions"],
        ]
        return answers


async def ask_kserve(url, matrix, columns):
    async def infer(client, model, tensors, **options):
        inputs = []
        for name, array in tensors.items():
            inputs.append(
                kserve.InferInput(name, list(array.shape), np_to_triton_dtype(array.dtype))
            )
            inputs[-1].set_data_from_numpy(array, **options)
        reply = await client.infer(url, kserve.InferRequest(model, inputs), model_name=model)
        return arrays(lambda name: reply.get_output_by_name(name).as_numpy())

    v2_config = kserve.RESTConfig(protocol="v2")
    async with kserve.InferenceRESTClient() as v1, kserve.InferenceRESTClient(v2_config) as v2:
        return {
            "v1": await v1.infer(url, {"instances": matrix.tolist()}, model_name="clients-numeric"),
            "binary": await infer(v2, "clients-numeric", {"input-0": matrix}),
            "json": await infer(v2, "clients-numeric", {"input-0": matrix}, binary_data=False),
            "columns": await infer(v2, "clients-mixed", columns),
            "health": [
                await v1.is_server_live(url),
                await v1.is_model_ready(url, "clients-numeric"),
                await v2.is_server_live(url),
                await v2.is_server_ready(url),
                await v2.is_model_ready(url, "clients-numeric"),
                not await v2.is_model_ready(url, "nobody"),
            ],
        }


if __name__ == "__main__":
    url, vectors, records = json.load(sys.stdin)
    matrix = np.array(vectors, np.float32)
    types = {"age": np.int64, "plan": object, "member": bool}
    columns = {name: np.array([row[name] for row in records], t) for name, t in types.items()}
    answers = {
        "triton": ask_triton(url, matrix, columns),
        "kserve": asyncio.run(ask_kserve(url, matrix, columns)),
    }
    print(json.dumps(answers))
