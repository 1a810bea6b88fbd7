"""Which classes a table's labels make, in which order, and what is said about them."""

import pytest
from pytest import approx


def from_list(client, labels, **options):
    body = {"features": [[row % 3] for row in range(len(labels))], "labels": labels}
    return client.post("/train", json=body | options).raise_for_status().json()


def from_file(client, labels, **options):
    text = "x,y\n" + "".join(f"{row % 3},{label}\n" for row, label in enumerate(labels))
    reply = client.post("/train", params={"target": "y", **options}, files={"file": text.encode()})
    return reply.raise_for_status().json()


def messages(card, code):
    return [notice["message"] for notice in card["notices"] if notice["code"] == code]


@pytest.mark.parametrize("train", [from_list, from_file])
@pytest.mark.parametrize(
    ("negative", "positive"), [("no", "Yes"), ("bad", "Good"), ("9", "10"), ("-1", "+1")]
)
def test_the_positive_class_does_not_depend_on_the_format(client, train, negative, positive):
    card = train(client, [positive] * 3 + [negative] * 9)
    asked = {"model_id": card["model_id"], "features": [[1]]}
    assert client.post("/predict", json=asked).json()["probabilities"] == approx([0.25])
    assert card["notices"] == []


@pytest.mark.parametrize("train", [from_list, from_file])
@pytest.mark.parametrize(
    ("labels", "twins"),
    [
        (["N", "No", "Y", "Yes"], ["N", "No", "Y", "Yes"]),
        (["yes", "1", "no", "maybe"], ["yes", "1"]),
        (["M", "Male", "Female"], ["M", "Male"]),
        (["neg", "pos", "positive"], ["pos", "positive"]),
        (["<=50K", ">50K", ">50K."], [">50K", ">50K."]),
        (["not spam", "not_spam", "spam"], ["not spam", "not_spam"]),
        (["paid", "defaulted"] * 20 + ["defualted"], ["defaulted", "defualted"]),
    ],
)
def test_spellings_of_one_label_are_named(client, train, labels, twins):
    (message,) = messages(train(client, labels * 5), "similar_labels")
    assert {label for label in labels if repr(label) in message} == set(twins)


@pytest.mark.parametrize(
    "labels", ["A AB B O", "A AA AAA A- A+", "I II III", "0 1 2 F T", "male female", "c1 c2 c11"]
)
def test_classes_that_only_resemble_each_other_pass(client, labels):
    assert not messages(from_list(client, labels.split() * 5), "similar_labels")


@pytest.mark.parametrize("train", [from_list, from_file])
def test_a_commoner_class_that_sorts_last_gets_a_notice(client, train):
    labels = ["churn"] * 3 + ["stay"] * 9
    card = train(client, labels)
    (message,) = messages(card, "positive_class")
    assert (card["classes"], card["positive"]) == (["churn", "stay"], "stay")
    assert "`positive`" in message
    chosen = train(client, labels, positive="churn")
    assert (chosen["positive"], chosen["notices"]) == ("churn", [])
    assert train(client, labels, positive="stay")["notices"] == []
    assert train(client, ["no"] * 3 + ["yes"] * 9)["notices"] == []
