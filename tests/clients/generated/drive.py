"""A caller's program, on the client that openapi-python-client generates as `generated`."""

import io
import json
import sys
import time

from generated import Client, models
from generated.api.models import export_model, get_model, import_model
from generated.api.prediction import predict
from generated.api.training import get_job, train
from generated.types import File

url, rows = sys.argv[1], json.loads(sys.argv[2])
client = Client(url, raise_on_unexpected_status=True)


def probabilities(model_id, features):
    body = models.PredictRequest.from_dict({"model_id": model_id, "features": features})
    return predict.sync(client=client, body=body).probabilities


request = models.TrainRequest(features=rows["vectors"], labels=rows["vector_labels"])
numeric = train.sync(client=client, body=request).model_id

request = models.TrainRequest.from_dict(
    {"features": rows["records"], "labels": rows["record_labels"]}
)
job = train.sync(client=client, body=request, prefer="respond-async")
while job.status.value in ("queued", "running"):
    time.sleep(0.02)
    job = get_job.sync(job.job_id, client=client)

copy = import_model.sync(client=client, body=export_model.sync(job.model_id, client=client))
upload = File(io.BytesIO(rows["csv"].encode()), "rows.csv", "text/csv")
plain = models.PredictRequest(model_id=job.model_id, features=rows["records"])
answers = {
    "vectors": probabilities(numeric, rows["vectors"]),
    "vector": probabilities(numeric, rows["vectors"][0]),
    "records": probabilities(job.model_id, rows["records"]),
    "record": probabilities(job.model_id, rows["records"][0]),
    "split": probabilities(job.model_id, rows["split"]),
    "lists": probabilities(job.model_id, rows["lists"]),
    "dictionaries": predict.sync(client=client, body=plain).probabilities,
    "copy": probabilities(copy.model_id, rows["records"]),
    "upload": predict.sync(
        client=client, model_id=job.model_id, body=models.PredictFilesBody(upload)
    ).probabilities,
    "refusal": get_model.sync("nobody", client=client).error.code.value,
}
json.dump(answers, sys.stdout)
