"""A scikit-learn model on KServe's model server, as its own sklearnserver wraps one."""

import sys
from pathlib import Path

import joblib
import kserve
from kserve import model_server
from kserve.utils.utils import get_predict_input, get_predict_response


class LoopbackServer(model_server.RESTServer):
    """KServe has no setting for its address, and would listen on all of them."""

    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self.config.host = "127.0.0.1"


class Classifier(kserve.Model):
    def __init__(self, path):
        super().__init__("vectors")
        self.model = joblib.load(path)
        self.ready = True

    async def predict(self, payload, headers=None):
        probabilities = self.model.predict_proba(get_predict_input(payload))
        return get_predict_response(payload, probabilities, self.name)


model_server.RESTServer = LoopbackServer
server = kserve.ModelServer(int(sys.argv[2]), enable_grpc=False, enable_latency_logging=False)
server.start([Classifier(Path(sys.argv[1], "model.joblib"))])
