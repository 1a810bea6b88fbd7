import csv
import random

from tests.service.fits import fresh_name


def test_promote_roll_back_and_delete(logitd, client, churn):
    name = fresh_name()
    weak = logitd.json("train", "churn.csv", "--like", churn, "--l2", "1e5")["model_id"]
    assert f"{name}:1 serves model {weak}" in logitd("promote", weak, name).stdout
    assert "no earlier version" in logitd("rollback", name, status=1).stderr

    moved = logitd.json("promote", churn, name, "--if-better", "churn.csv", "--threshold", "0.3")
    assert (moved["version"], moved["model_id"], moved["threshold"]) == (2, churn, 0.3)
    for ref, verdict in ((weak, "is worse"), (name, "not clearly better")):
        assert verdict in logitd("promote", ref, name, "--if-better", "churn.csv", status=7).stderr
    assert "at version 2" in logitd("promote", weak, name, "--if-version", "1", status=1).stderr

    assert logitd.json("rollback", name)["model_id"] == weak
    assert f"{name}:3 *" in logitd("models").stdout
    assert f"delete --name {name}" in logitd("delete", weak, status=1).stderr
    assert "at threshold 0.3" in logitd("rollback", name, "--to", "2").stdout
    logitd("delete", weak, "--force")
    logitd("delete", "--name", name)
    assert [client.get(p).status_code for p in (f"/models/{weak}", f"/names/{name}")] == [404, 404]


def test_a_retrain_that_is_held_back_says_why(logitd, client, churn):
    client.put(f"/names/{(name := fresh_name())}", json={"model_id": churn})
    rows = list(csv.DictReader((logitd.folder / "churn.csv").read_text().splitlines()))
    labels = random.Random(0).sample([row["churned"] for row in rows], len(rows))
    with (logitd.folder / "shuffled.csv").open("w") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(row | {"churned": y} for row, y in zip(rows, labels, strict=True))
    words = ("train", "shuffled.csv", "--like", name, "--name", name, "--metadata", "month=3")
    assert "no better than the base rate" in logitd(*words, status=7).stderr
