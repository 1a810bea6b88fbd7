"""/docs in a real browser, as a newcomer uses it."""

import csv
import json

from playwright.sync_api import expect

from tests.project.manual import ROOT

CHURN, NEW = ROOT / "examples/churn.csv", ROOT / "examples/new.csv"
PATIENT = {"timeout": 60_000}


def submit(page, button, file, **fields):
    form = page.locator("form", has=page.get_by_role("button", name=button))
    form.locator("[type=file]").set_input_files(file)
    for name, value in fields.items():
        form.locator(f"[name={name}]").fill(value)
    form.get_by_role("button", name=button).click()
    return form.locator("output")


def test_with_a_key_a_newcomer_trains_scores_and_reads_the_report(browser, guarded):
    # The browser gives these only when a 401 asks for them, as its dialog would.
    typed = {"username": "anyone", "password": "first-secret"}
    with browser.new_context(http_credentials=typed) as context:
        page = context.new_page()
        page.goto(guarded.url)
        expect(submit(page, "Train", CHURN, target="churned")).to_contain_text("key", **PATIENT)
        page.get_by_label("takes a key").fill("first-secret")
        expect(submit(page, "Train", CHURN, target="churnd")).to_contain_text("mean", **PATIENT)
        expect(submit(page, "Train", CHURN, target="churned")).to_contain_text("Trained", **PATIENT)

        with page.expect_download(**PATIENT) as download:
            submit(page, "Score", NEW).get_by_role("link").click(**PATIENT)
        scored = csv.DictReader(download.value.path().read_text().splitlines())
        model = {"model_id": page.get_by_label("ID or name").input_value()}
        reply = guarded.client.post("/predict", params=model, files={"file": NEW.read_bytes()})
        assert [float(row["probability"]) for row in scored] == reply.json()["probabilities"]

        with context.expect_page() as opened:
            page.get_by_role("link", name="Open the report").click()
        expect(opened.value.locator("#roc svg")).to_be_visible(**PATIENT)


def test_the_reference_tries_its_example_then_a_file_then_its_example(page, service):
    page.goto(service.url)
    expect(page.get_by_label("takes a key")).to_be_hidden()
    operation = page.locator(".opblock", has=page.locator("[data-path='/train']"))
    operation.locator(".opblock-summary-control").click()
    operation.locator(".try-out__btn").click()
    form_of_body = operation.locator(".opblock-section-request-body select.content-type")
    target, positive = (
        operation.locator(f"[data-param-name={name}] input") for name in ("target", "positive")
    )

    def execute():
        with page.expect_response(lambda reply: "/train" in reply.url, **PATIENT) as sent:
            operation.locator(".execute").click()
        assert sent.value.status == 201, sent.value.text()
        return json.loads(sent.value.text())

    assert execute()["name"] == "logitd-docs-example"
    form_of_body.select_option("multipart/form-data")
    chooser = operation.locator("[type=file]")
    chooser.set_input_files(CHURN)
    assert chooser.bounding_box()["y"] < target.bounding_box()["y"]
    target.fill("churned")
    positive.fill("no")
    assert execute()["classes"] == ["yes", "no"]
    target.clear()
    positive.clear()
    form_of_body.select_option("application/json")
    assert execute()["classes"] == [0, 1]
