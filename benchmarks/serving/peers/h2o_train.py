"""Upload a CSV to a running H2O, fit and save a model. Prints the seconds and coefficients."""

import json
import sys
import time
from pathlib import Path

import h2o
from h2o.estimators import H2OGeneralizedLinearEstimator

csv, url, rows = Path(sys.argv[1]), sys.argv[2], int(sys.argv[3])
h2o.connect(url=url, verbose=False, telemetry=False)
h2o.no_progress()
h2o.remove_all()

start = time.perf_counter()
frame = h2o.upload_file(str(csv), col_types={"label": "enum"})
model = H2OGeneralizedLinearEstimator(
    family="binomial", alpha=0, lambda_=1 / rows, standardize=False
)
model.train(y="label", training_frame=frame)
h2o.save_model(model, str(csv.parent), force=True)
print(json.dumps([(time.perf_counter() - start, list(model.coef().values()))]))
