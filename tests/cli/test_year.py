"""A name lives through twelve monthly retrains, on the files of `generate.py months`."""

import subprocess
import sys

from tests.service.fits import fresh_name


def test_a_year_of_retraining(client, logitd):
    subprocess.run([sys.executable, "generate.py", "months"], cwd=logitd.folder, check=True)
    name, drifted, versions = fresh_name(), {}, {}

    def send(path, month, **query):
        rows = (logitd.folder / f"months/{month:02}.csv").read_bytes()
        reply = client.post(path, params=query, files={"file": rows})
        assert reply.is_success, reply.text
        return reply.json()

    def served():
        return client.get(f"/names/{name}").json()["model_id"]

    cards = {1: send("/train", 1, name=name, target="churned", threshold=0.3)}
    for month in range(2, 13):
        if month == 7:  # June's model went live, since it beats chance; July's labels show it up.
            judged = send(f"/models/{name}/evaluate", month, against=cards[5]["model_id"])
            assert judged["comparison"]["better"] == "other"
            logitd("rollback", name)
            assert served() == cards[5]["model_id"]
        scored = send("/predict", month, model_id=name)
        drifted[month] = send(f"/models/{name}/drift", month)["drifted"]
        assert [n["code"] for n in scored["notices"]] == ["out_of_range"] * (month == 9)
        if not drifted[month]:
            cards[month] = send("/train", month, name=name, like=name)
            versions[month] = cards[month]["version"]
            assert cards[month]["threshold"] == 0.3
        else:  # The fee came in cents. A model of that is stored, and has to earn the name.
            assert "Drifted: monthly_fee" in logitd("drift", name, "--check", status=8).stdout
            assert logitd.json("drift", name, "months/10.csv", "--check")["drifted"] == []
            cards[month] = send("/train", month, like=name)
            promotion = cards[month]["model_id"], name, "--if-better", "months/10.csv"
            assert "is worse" in logitd("promote", *promotion, status=7).stderr
            assert served() == cards[8]["model_id"]

    assert {month: names for month, names in drifted.items() if names} == {9: ["monthly_fee"]}
    assert versions == {2: 2, 3: 3, 4: None, 5: 4, 6: 5, 7: 7, 8: 8, 10: 9, 11: 10, 12: 11}
    assert cards[4]["withheld"]
    assert served() == cards[12]["model_id"]
