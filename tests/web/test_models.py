"""Looking after models, in real Chromium."""

from playwright.sync_api import expect

from tests.live import Server
from tests.web.steps import LINE, answer, card, open_part, show, shown_model


def test_the_bar_follows_the_job(page, server):
    """A real fit is over too soon to watch, so the model's own record is replayed at earlier stages."""
    model = server.train(**LINE)
    record = model | {"status": "running"}
    page.route(f"**/models/{model['id']}?*", lambda route: route.fulfill(json=record))
    page.goto(f"{server.url}/#models/{model['id']}")
    for fraction, stage in [(0.25, "tuning"), (0.75, "solving")]:
        record["progress"] = {"fraction": fraction, "stage": stage}
        expect(page.locator("main").get_by_role("status")).to_have_text(f"Training: {stage}")
        expect(page.get_by_role("progressbar")).to_have_js_property("value", fraction)
    record.update(model)
    expect(page.locator(".fan svg")).to_be_visible()
    expect(page.get_by_role("progressbar")).to_be_hidden()


def test_a_name_is_set_moved_and_removed_and_its_model_is_deleted(page, server):
    name = "page-a-name-that-is-much-too-long-for-the-list"
    first, second = server.train(**LINE, name=name)["id"], server.train(**LINE)["id"]
    page.goto(f"{server.url}/#models/{name}/")
    expect(page.locator("code")).to_contain_text(f"/models/{name}/")
    expect(page.locator("#models [aria-current]")).to_have_attribute("title", name)
    server.client.put(f"/names/{name}", json={"model": second})
    expect(page.get_by_text("has moved to another model")).to_be_visible()
    open_part(page, "Keep in service")
    history = card(page, "Names").get_by_role("listitem")
    expect(history).to_contain_text(["This model · has it now", f"{first} · had it before"])

    page.get_by_role("button", name="Remove", exact=True).click()
    page.get_by_role("button", name="Remove the name").click()
    page.wait_for_url(f"**/{second}/keep")
    assert server.client.get(f"/models/{name}").status_code == 404
    page.get_by_role("searchbox").fill("MUCH-too")
    expect(page.locator("#models a")).to_have_count(1)
    expect(page.locator("#models a > *")).to_contain_text(["y", "replaced", f"was {name}"])
    expect(page.locator("#models strong")).to_have_text("y")  # it holds no name, so it is listed under none

    page.locator("#models a").click()
    expect(page.get_by_text(f"The name {name} no longer points at this model")).to_be_visible()
    expect(page.locator("code")).to_contain_text(f"/models/{first}/")
    open_part(page, "Keep in service")
    page.get_by_role("button", name="Point it here").press("Enter")
    page.get_by_role("textbox", name="Name").fill("m_taken")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("m_")
    page.get_by_role("textbox", name="Name").fill(name)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text(name)
    expect(page.locator("code")).to_contain_text(f"/models/{name}/")
    expect(card(page, "Names")).to_be_focused()  # since the button that opened the dialog is gone

    page.get_by_role("button", name="Delete").click()
    page.get_by_role("dialog").press("Escape")
    expect(page.get_by_role("button", name="Delete")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).not_to_contain_text("page-live")
    for model in (second, first):
        server.client.put("/names/page-live", json={"model": model})
    page.get_by_role("button", name="Delete the model").click()
    expect(page.get_by_role("dialog")).to_contain_text(f"callers of page-live will switch to {second}")
    page.get_by_role("button", name="Delete the model").click()
    expect(page.locator("#models a")).to_have_count(0)
    assert server.client.get("/models/page-live").json()["id"] == second

    page.goto(f"{server.url}/#models/{second}")
    expect(page.locator("code")).to_be_visible()
    server.client.delete(f"/models/{second}")
    expect(page.get_by_text("This model has been deleted.")).to_be_visible()
    expect(page.locator("code")).to_have_count(0)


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
        page.get_by_role("searchbox").fill(queued[0])  # which is not among those shown
        expect(page.locator("#models a")).to_have_count(1)
        page.get_by_role("searchbox").fill("")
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

        page.get_by_role("button", name="API key").click()
        page.get_by_role("button", name="Forget the key").click()
        expect(page.get_by_text("Enter an API key to see the models")).to_be_visible()
        assert page.evaluate("sessionStorage.length") == 0


def test_a_model_shows_its_options_and_moves_as_a_file(page, server, tmp_path):
    model = server.train(**LINE, lower=-3)
    show(page, server, model)
    before = answer(page)
    open_part(page, "Trust")
    expect(card(page, "How it was trained")).to_contain_text("Never below-3")
    with page.expect_download() as download:
        page.get_by_role("button", name="Export").click()
    download.value.save_as(file := tmp_path / download.value.suggested_filename)

    importing = card(page, "import a model")
    for name in ("page-imported", ""):
        page.get_by_role("link", name="New model").click()
        importing.locator("input[type=file]").set_input_files(file)
        importing.get_by_label("Name").press_sequentially(name)
        importing.get_by_role("button", name="Import").click()
        imported = shown_model(page, server)
        assert (imported["id"] != model["id"], imported["name"]) == (True, name or None)
        expect(page.locator(".density svg")).to_be_visible()
        assert answer(page) == before
