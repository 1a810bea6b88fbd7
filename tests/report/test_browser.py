"""The report and /docs in a real browser."""

import json
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.report.samples import SAMPLES

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on PATH")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def page(browser, service):
    """A tab that may reach only the service, and in which nothing may go wrong."""
    page = browser.new_page()
    faults = []
    page.route(
        lambda url: url.startswith("http") and not url.startswith(service.url),
        lambda route: (faults.append(route.request.url), route.abort()),
    )
    page.on("console", lambda line: line.type == "error" and faults.append(line.text))
    page.on("pageerror", lambda error: faults.append(error.message))
    yield page
    page.close()
    assert faults == []


@pytest.mark.parametrize("sample", SAMPLES)
def test_a_saved_report_is_styled_and_fits_wide_and_narrow(page, client, trained, sample, tmp_path):
    saved = tmp_path / "report.html"
    saved.write_bytes(client.get(f"/models/{trained(sample)['model_id']}/report").content)
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(saved.as_uri())
    assert requests == [saved.as_uri()]
    expect(page.locator(".tiles")).to_have_css("display", "grid")
    for width in (1200, 360):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.locator("#roc svg").bounding_box()["width"] > 280


@pytest.mark.parametrize("sample", ["straight", "curved", "ten classes"])
def test_the_regions_drawn_are_what_the_model_predicts(page, service, trained, sample):
    card = trained(sample)
    grid = service.client.get(f"/models/{card['model_id']}/export").json()["boundary"]
    shares = [(x / 11 + 0.03, y / 11 + 0.04) for x in range(11) for y in range(11)]
    axes = (grid["x"], grid["y"])
    rows = [
        [a["lower"] + s * (a["upper"] - a["lower"]) for a, s in zip(axes, point, strict=True)]
        for point in shares
    ]
    reply = service.client.post("/predict", json={"model_id": card["model_id"], "features": rows})
    expected = [card["classes"].index(label) for label in reply.json()["predictions"]]

    page.goto(f"{service.url}/models/{card['model_id']}/report")
    drawn = page.locator("#boundary svg svg").evaluate(
        """(plot, shares) => shares.map(([x, y]) => {
            const { width, height } = plot;
            const at = new DOMPoint(x * width.baseVal.value, (1 - y) * height.baseVal.value);
            const area = [...plot.querySelectorAll(".outlined")].find(a => a.isPointInFill(at));
            return area ? Number(area.classList[1].slice(1)) : 0;
        })""",
        shares,
    )
    # A point may lie within a pixel of a boundary.
    assert sum(a != b for a, b in zip(drawn, expected, strict=True)) <= 1
    assert page.locator("#boundary .dot").count() == len(grid["counts"])


def test_train_can_be_tried_in_the_docs_as_it_stands(page, service):
    page.goto(service.url)
    operation = page.locator(".opblock", has=page.locator("[data-path='/train']"))
    operation.locator(".opblock-summary-control").click()
    operation.locator(".try-out__btn").click()
    with page.expect_response(lambda reply: "/train" in reply.url) as sent:
        operation.locator(".execute").click()
    assert sent.value.status == 201, sent.value.text()
    model_id = json.loads(sent.value.text())["model_id"]
    expect(operation.locator(".live-responses-table")).to_contain_text(model_id)
