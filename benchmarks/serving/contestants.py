"""The servers, each holding the same models."""

import json
import os
import shutil
import subprocess

import numpy as np

from benchmarks import data, servers
from benchmarks.environments import ROOT, Unavailable, peer_python
from benchmarks.servers import LOOPBACK, free_port, launch

OURS = "logitd"
FEATURES = 30
LEVEL_COUNTS = (3, 4, 5, 6, 8, 10, 15, 20)
SERVER_CORE, LOAD_CORE = min(os.sched_getaffinity(0)), max(os.sched_getaffinity(0))


def peer_command(environment, program, *arguments):
    module = f"benchmarks.serving.peers.{program}"
    return [peer_python(environment), "-m", module, *map(str, arguments)]


def run_peer(environment, program, *arguments):
    """What a program in `peers/` prints."""
    command = peer_command(environment, program, *arguments)
    done = subprocess.run(
        command, cwd=ROOT, env=servers.child_environment(), stdout=subprocess.PIPE, text=True
    )
    if done.returncode:
        raise Unavailable(f"failed in {program}")
    return done.stdout


class Contestants:
    """Models of `vectors` and `records`, kept in `folder` in each server's own form.

    On records with labels that no line fits, ours is `flexible` and the peer's is `boosted`.
    On messages, ours is `prose` and the peer's is `tfidf`.
    """

    def __init__(self, folder):
        self.folder = folder
        random = np.random.default_rng(7)
        numbers = data.correlated(5000, FEATURES, random).round(6)
        codes = data.category_codes(len(numbers), LEVEL_COUNTS, random).T
        records = [
            {f"n{i}": value for i, value in enumerate(row[len(LEVEL_COUNTS) :])}
            | {f"c{i}": f"level{code}" for i, code in enumerate(levels)}
            for row, levels in zip(numbers.tolist(), codes, strict=True)
        ]
        self.rows = {"vectors": numbers.tolist(), "records": records}
        labels = data.labels_for(numbers, random).tolist()
        curved = data.curved_labels_for(numbers[:, len(LEVEL_COUNTS) :], random).tolist()
        messages = [{"text": text} for text in data.messages(len(labels), random)]
        both = {"labels": labels, "curved": curved, "messages": messages}
        (folder / "rows.json").write_text(json.dumps(self.rows | both))
        run_peer("fastapi", "fit_models", folder)
        self.expected = json.loads((folder / "expected.json").read_text())
        with self.start(OURS) as server:
            for name, features in self.rows.items():
                body = {"features": features, "labels": labels, "l2": 1, "name": name}
                server.client.post("/train", json=body).raise_for_status()
            self.rows |= {"flexible": records, "boosted": records}
            self.rows |= {"prose": messages, "tfidf": messages}
            for name, options in ("flexible", {"flexible": True}), ("prose", {"l2": 1}):
                body = {"features": self.rows[name], "labels": curved, "name": name, **options}
                server.client.post("/train", json=body).raise_for_status()
                body = {"model_id": name, "features": self.rows[name]}
                reply = server.client.post("/predict", json=body)
                self.expected[name] = reply.json()["probabilities"]

    def start(self, name):
        """A context manager for the named server, pinned to one core."""
        port = free_port()
        match name:
            case "logitd":
                return servers.logitd(self.folder / "store", SERVER_CORE)
            case "FastAPI":
                command = peer_command("fastapi", "fastapi_app", self.folder, port)
                return launch(command, port, "/docs", SERVER_CORE)
            case "KServe":
                command = peer_command("kserve", "kserve_app", self.folder, port)
                command += ["--configure_logging", "false"]
                return launch(command, port, "/v2/models/vectors/ready", SERVER_CORE)
            case "MLServer":
                self._configure_mlserver(port)
                command = [peer_python("mlserver").with_name("mlserver"), "start", self.folder]
                return launch(command, port, "/v2/models/vectors/ready", SERVER_CORE)

    def _configure_mlserver(self, port):
        server = {
            "host": LOOPBACK,
            "http_port": port,
            "grpc_port": free_port(),
            "metrics_port": free_port(),
            "metrics_dir": str(self.folder / "metrics"),
            "environments_dir": str(self.folder / "environments"),
            "debug": False,  # its access log
            "parallel_workers": 0,  # on one core, a worker process only adds a hop
            "gzip_enabled": False,
        }
        model = {
            "name": "vectors",
            "implementation": "mlserver_sklearn.SKLearnModel",
            "parameters": {"uri": "model.joblib"},
        }
        (self.folder / "settings.json").write_text(json.dumps(server))
        (self.folder / "model-settings.json").write_text(json.dumps(model))


def h2o(folder):
    """A lone node. The flat file names only itself, which turns multicast discovery off."""
    if not shutil.which("java"):
        raise Unavailable("needs Java")
    jar = next(peer_python("h2o").parents[1].glob("lib/*/site-packages/h2o/backend/bin/h2o.jar"))
    port, nodes = free_port(), folder / "nodes.txt"
    nodes.write_text(f"{LOOPBACK}:{port}\n")
    command = ["java", "-Dsys.ai.h2o.telemetry.disabled=true", "-jar", jar, "-ga_opt_out"]
    command += ["-ip", LOOPBACK, "-web_ip", LOOPBACK, "-port", port, "-flatfile", nodes]
    command += ["-name", folder.name, "-ice_root", folder, "-disable_flow", "-log_level", "WARN"]
    return launch(command, port, "/3/Cloud")
