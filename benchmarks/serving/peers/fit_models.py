"""Fit the models that the peers serve, and note the probabilities that every server must give."""

import json
import sys
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from skl2onnx import to_onnx
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from benchmarks.prose.peer import tfidf

folder = Path(sys.argv[1])
rows = json.loads((folder / "rows.json").read_text())
vectors, records = np.array(rows["vectors"]), pd.DataFrame(rows["records"])

model = LogisticRegression(solver="newton-cholesky", tol=1e-10).fit(vectors, rows["labels"])
joblib.dump(model, folder / "model.joblib")
graph = to_onnx(model, vectors[:1].astype(np.float32), options={"zipmap": False})
(folder / "model.onnx").write_bytes(graph.SerializeToString())

one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
text = make_column_selector(dtype_exclude="number")
pipeline = make_pipeline(
    make_column_transformer((one_hot, text), remainder="passthrough"),
    LogisticRegression(solver="newton-cholesky", tol=1e-10),
).fit(records, rows["labels"])
joblib.dump(pipeline, folder / "pipeline.joblib")

typed = records.astype(dict.fromkeys(text(records), "category"))
boosted = LGBMClassifier(n_jobs=1, verbose=-1).fit(typed, rows["curved"])
joblib.dump(boosted, folder / "boosted.joblib")

texts = [message["text"] for message in rows["messages"]]
by_words = make_pipeline(tfidf(), LogisticRegression()).fit(texts, rows["curved"])
joblib.dump(by_words, folder / "tfidf.joblib")

expected = {
    "tfidf": by_words.predict_proba(texts)[:, 1].tolist(),
    "boosted": boosted.predict_proba(typed)[:, 1].tolist(),
    "vectors": model.predict_proba(vectors)[:, 1].tolist(),
    "records": pipeline.predict_proba(records)[:, 1].tolist(),
}
(folder / "expected.json").write_text(json.dumps(expected))
