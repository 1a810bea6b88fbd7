"""The report in a real browser."""

import pytest
from playwright.sync_api import expect

from tests.report.samples import SAMPLES

CROWDED_LABELS = """() => [...document.querySelectorAll("svg")].flatMap(chart => {
    const texts = [...chart.querySelectorAll("text")].map(t => [t, t.getBoundingClientRect()]);
    const meet = (a, b) =>
        a.left < b.right && b.left < a.right && a.top < b.bottom - 3 && b.top < a.bottom - 3;
    return texts.flatMap(([text, a], at) =>
        texts.slice(at + 1).some(([, b]) => meet(a, b)) ? [text.textContent] : []);
})"""
BROKEN_WORDS = r"""() => {
    const nodes = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), broken = [];
    for (let node; node = nodes.nextNode();) {
        if (node.parentElement.closest("pre, code")) continue;
        for (const word of node.data.matchAll(/(?<!\S)[a-z_]{2,20}(?!\S)/g)) {
            const range = new Range();
            range.setStart(node, word.index);
            range.setEnd(node, word.index + word[0].length);
            const lines = new Set([...range.getClientRects()].map(box => box.top));
            if (lines.size > 1) broken.push(word[0]);
        }
    }
    return broken;
}"""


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
        assert page.evaluate(CROWDED_LABELS) == []
        assert page.evaluate(BROKEN_WORDS) == []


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
