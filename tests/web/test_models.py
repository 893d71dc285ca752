"""Looking after models, in real Chromium."""

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.live import Server
from tests.web.steps import LINE, drop, figures, point_at, show, shown_model


def test_the_bar_follows_the_job(page, server):
    """A real fit is over too soon to watch, so the model's own record is replayed at earlier stages."""
    model = server.train(**LINE)
    record = model | {"status": "running"}
    page.route(f"**/models/{model['id']}?*", lambda route: route.fulfill(json=record))
    page.goto(f"{server.url}/#models/{model['id']}")
    for fraction, stage in [(0.25, "tuning"), (0.75, "solving")]:
        record["progress"] = {"fraction": fraction, "stage": stage}
        expect(page.get_by_role("status")).to_have_text(f"Training: {stage}")
        expect(page.get_by_role("progressbar")).to_have_js_property("value", fraction)
    record.update(model)
    expect(page.locator(".fan svg")).to_be_visible()
    expect(page.get_by_role("progressbar")).to_be_hidden()


def test_naming_and_deleting(page, server):
    model = server.train(**LINE)["id"]
    page.goto(server.url)
    page.locator(f"#models a[href$='{model}']").click()
    page.get_by_role("button", name="Name", exact=True).click()
    page.get_by_role("textbox", name="Name").fill("m_taken")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("m_")
    page.get_by_role("textbox", name="Name").fill("page-named")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("page-named")
    expect(page.locator("code")).to_contain_text("/models/page-named/")

    page.get_by_role("button", name="Delete").click()
    page.get_by_role("dialog").press("Escape")
    assert server.client.get("/models/page-named").json()["id"] == model
    page.get_by_role("button", name="Delete").click()
    page.get_by_role("button", name="Delete the model").click()
    expect(page.locator(f"#models a[href$='{model}']")).to_have_count(0)
    assert server.client.get(f"/models/{model}").status_code == 404


def test_a_key_a_long_list_a_cancel_and_a_failure_after_a_restart(page, tmp_path):
    with Server(tmp_path, workers=0, api_keys="secret", max_job_seconds=0.001) as server:
        queued = [server.client.post("/models", json=LINE).json()["id"] for _ in range(21)]
        page.goto(server.url)
        page.get_by_label("Key", exact=True).fill("wrong")
        page.keyboard.press("Enter")
        expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("key")
        page.get_by_label("Key", exact=True).fill("secret")
        page.keyboard.press("Enter")
        expect(page.locator("#models a")).to_have_count(20)
        page.get_by_role("button", name="Show older models").click()
        expect(page.locator("#models a")).to_have_count(21)

        page.goto(f"{server.url}/#models/{queued[0]}")
        expect(page.get_by_role("progressbar")).to_be_visible()
        page.route(
            "**/cancel?*", lambda route: route.fulfill(status=503, json={"detail": "Not now."}), times=1
        )
        page.get_by_role("button", name="Cancel training").click()
        entry = page.locator("#models a").first.element_handle()
        for _ in range(2):  # the model is looked at more often than the list
            page.wait_for_event("requestfinished", lambda request: "limit=" in request.url)
        expect(page.get_by_role("alert")).to_have_text("Not now.")
        assert entry.evaluate("link => link.isConnected")
        page.get_by_role("button", name="Cancel training").click()
        expect(page.get_by_text("Training was cancelled")).to_be_visible()
        assert server.wait(queued[0])["status"] == "cancelled"

        page.goto(f"{server.url}/#models/{queued[1]}")
        expect(page.get_by_text("Waiting for a free training slot")).to_be_visible()
        server.stop()
        expect(page.get_by_role("alert")).to_contain_text("does not answer")
        server.env["QGP_WORKERS"] = "1"
        server.start()
        expect(page.get_by_role("alert")).to_contain_text("QGP_MAX_JOB_SECONDS")


def test_an_open_model_notices_that_its_name_moved_and_that_it_was_deleted(page, server):
    name = "page-a-name-that-is-much-too-long-for-the-list"
    first, second = server.train(**LINE, name=name)["id"], server.train(**LINE)["id"]
    page.goto(f"{server.url}/#models/{name}/")
    expect(page.locator("code")).to_contain_text(f"/models/{name}/")
    expect(page.locator(f"#models a[href$='{first}']")).to_have_attribute("title", name)

    server.client.put(f"/names/{name}", json={"model": second})
    expect(page.get_by_text(f"The name {name} no longer points at this model")).to_be_visible()
    expect(page.locator("code")).to_contain_text(f"/models/{first}/")
    history = page.get_by_role("region", name="Names").get_by_role("listitem")
    expect(history).to_contain_text([f"{second} · has it now", "This model · had it before"])

    server.client.delete(f"/models/{first}")
    expect(page.get_by_role("alert")).to_have_text("This model has been deleted.")
    expect(page.locator("code")).to_have_count(0)


def test_deleting_warns_of_a_name_that_has_just_arrived_and_a_name_can_be_removed(page, server):
    before, model = server.train(**LINE, name="page-live"), server.train(**LINE)
    show(page, server, model)
    page.get_by_role("button", name="Delete").click()
    expect(page.get_by_role("dialog")).not_to_contain_text("live")
    server.client.put("/names/page-live", json={"model": model["id"]})
    page.get_by_role("button", name="Delete the model").click()
    expect(page.get_by_role("dialog")).to_contain_text(f"callers of page-live will switch to {before['id']}")
    page.get_by_role("button", name="Back").click()

    page.get_by_role("button", name="Remove").click()
    page.get_by_role("button", name="Remove the name").click()
    expect(page.get_by_text("It points at no model")).to_be_visible()
    assert server.client.get("/models/page-live").status_code == 404
    assert server.client.get(f"/models/{model['id']}").status_code == 200


def test_a_model_shows_its_options_and_moves_as_a_file(page, server, tmp_path):
    model = server.train(**LINE, lower=-3)
    show(page, server, model)
    expect(page.get_by_role("region", name="How it was trained")).to_contain_text("lower-3")
    answer = page.get_by_role("status").text_content()
    with page.expect_download() as download:
        page.get_by_role("button", name="Export").click()
    download.value.save_as(file := tmp_path / download.value.suggested_filename)

    page.get_by_role("link", name="New model").click()
    importing = page.get_by_role("region", name="import a model")
    importing.locator("input[type=file]").set_input_files(file)
    importing.get_by_label("Name for it").fill("page-imported")
    page.keyboard.press("Enter")
    assert shown_model(page, server)["id"] != model["id"]
    expect(page.get_by_role("heading", level=1)).to_have_text("page-imported")
    expect(page.get_by_role("status")).to_have_text(answer)


def test_outcomes_show_a_drift_and_update_the_model(page, server, tmp_path):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, 400)
    y = x + rng.normal(size=400) + 3 * (np.arange(400) >= 250)
    model = server.train(
        x={"km": x[:150].tolist(), "minutes": y[:150].tolist()}, target="minutes", name="page-drift"
    )
    np.savetxt(tmp_path / "later.csv", np.c_[x, y][150:], "%.2f", ",", header="km,minutes", comments="")
    show(page, server, model)
    card = page.get_by_role("region", name="In use")
    expect(card).to_contain_text("No outcomes are recorded yet")
    card.locator("input[type=file]").set_input_files(tmp_path / "later.csv")
    card.get_by_role("button", name="Record the outcomes").click()
    expect(card).to_contain_text("The ranges have drifted.")
    periods = server.client.get("/models/page-drift/monitor").json()["periods"]
    shares = [f"{period['coverage'][-1]:.0%} of {period['rows']}" for period in periods]
    expect(card.locator(".trace.high circle title")).to_contain_text(shares)
    expect(card.locator("svg")).to_contain_text("126–250")

    card.get_by_role("button", name="Update the model").click()
    page.get_by_role("button", name="Update", exact=True).click()
    expect(page.get_by_role("link", name=model["id"]).first).to_be_visible()
    updated = shown_model(page, server)
    assert (updated["parent"], updated["names"], updated["rows"]) == (model["id"], ["page-drift"], 400)


def test_a_time_model_opens_on_a_series_history_forecast_and_total(page, server):
    days = np.arange("2024-01-01", "2024-03-01", dtype="datetime64[D]")
    sold = np.random.default_rng(0).normal([20, 200], 3, (len(days), 2))
    rows = "".join(
        f"{day},north,{a:.1f}\n{day},south,{b:.1f}\n" for day, (a, b) in zip(days, sold, strict=True)
    )
    page.goto(server.url)
    drop(page, "shops.csv", f"day,shop,sold\n{rows}".encode())
    expect(page.get_by_text("suggests day as the time and shop as the group")).to_be_visible()
    page.get_by_role("button", name="Train the model").click()
    model = shown_model(page, server)
    card = page.get_by_role("region", name="Forecast of sold")
    expect(card.locator("path.history")).to_be_visible()

    card.get_by_label("Series").select_option("south")
    expect(page.locator("code")).to_contain_text('{"day": "2024-03-01", "shop": "south"}')
    card.get_by_label("The next").fill("3")
    expect(card).to_contain_text("Over the next 3 days, up to 2024-03-03")
    tau, path = [0.05, 0.95, 0.5, 0.9], f"/models/{model['id']}"
    ahead = server.client.post(f"{path}/forecast", json={"steps": 3, "tau": tau, "groups": ["south"]}).json()
    totals = server.client.post(f"{path}/totals", json={"x": ahead["x"], "tau": tau}).json()["quantiles"]
    assert np.allclose([figures(card)], totals, atol=0.06)
    assert point_at(page, 0.999)[0] == pytest.approx(ahead["quantiles"][-1][-1], abs=0.06)

    bands = page.get_by_role("region", name="Coverage by horizon").locator("tbody tr")
    expect(bands).to_have_count(len(model["diagnostics"]["by_horizon"]))
    card.get_by_label("The next").fill("0")
    expect(card.get_by_role("alert")).to_contain_text("from 1 to 1000")
