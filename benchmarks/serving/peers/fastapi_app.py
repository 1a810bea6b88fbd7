"""The plain FastAPI app that people write around a model: a typed body in, a typed reply out.

The handlers are `async`, which is quicker than `def` for work this short.
"""

import sys
from pathlib import Path

import joblib
import numpy as np
import onnxruntime
import pandas as pd
import uvicorn
from fastapi import FastAPI
from pydantic import BaseModel

folder, port = Path(sys.argv[1]), int(sys.argv[2])
model = joblib.load(folder / "model.joblib")
pipeline = joblib.load(folder / "pipeline.joblib")
one_thread = onnxruntime.SessionOptions()
one_thread.intra_op_num_threads = 1
onnxruntime.disable_telemetry_events()
session = onnxruntime.InferenceSession(folder / "model.onnx", one_thread)
app = FastAPI()


class Vectors(BaseModel):
    features: list[list[float]]


class Records(BaseModel):
    features: list[dict[str, float | str]]


class Reply(BaseModel):
    predictions: list[int]
    probabilities: list[float]


def reply(probabilities):
    positive = probabilities[:, 1]
    return Reply(
        predictions=(positive >= 0.5).astype(int).tolist(), probabilities=positive.tolist()
    )


@app.post("/onnx")
async def with_onnx(body: Vectors) -> Reply:
    return reply(session.run(["probabilities"], {"X": np.array(body.features, np.float32)})[0])


@app.post("/scikit-learn")
async def with_scikit_learn(body: Vectors) -> Reply:
    return reply(model.predict_proba(np.array(body.features)))


@app.post("/pipeline")
async def with_pipeline(body: Records) -> Reply:
    return reply(pipeline.predict_proba(pd.DataFrame(body.features)))


uvicorn.run(app, host="127.0.0.1", port=port, access_log=False)
