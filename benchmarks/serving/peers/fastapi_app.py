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
boosted = joblib.load(folder / "boosted.joblib")
by_words = joblib.load(folder / "tfidf.joblib")
categories = [name for name in boosted.feature_name_ if name.startswith("c")]
codes = {
    name: {level: code for code, level in enumerate(levels)}
    for name, levels in zip(categories, boosted.booster_.pandas_categorical, strict=True)
}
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
    positive = probabilities[:, -1]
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


@app.post("/lightgbm")
async def with_lightgbm(body: Records) -> Reply:
    frame = pd.DataFrame(body.features).astype(dict.fromkeys(categories, "category"))
    return reply(boosted.predict_proba(frame))


@app.post("/lightgbm-codes")
async def with_lightgbm_codes(body: Records) -> Reply:
    rows = [[codes[k][v] if k in codes else v for k, v in row.items()] for row in body.features]
    return reply(boosted.booster_.predict(np.array(rows), num_threads=1)[:, None])


@app.post("/tfidf")
async def with_tfidf(body: Records) -> Reply:
    return reply(by_words.predict_proba([row["text"] for row in body.features]))


uvicorn.run(app, host="127.0.0.1", port=port, access_log=False)
