"""From a file to a model, and looking after models, in real Chromium."""

import os

import pytest
from playwright.sync_api import expect

from qgp import examples
from tests.live import Server

LINE = {"x": [1, 2, 3, 4, 5], "y": [2, 1, 4, 3, 5], "method": "qgp"}


def drop(page, name, content):
    files = page.evaluate_handle(
        """([name, bytes]) => {
            const transfer = new DataTransfer();
            transfer.items.add(new File([new Uint8Array(bytes)], name));
            return transfer;
        }""",
        [name, list(content)],
    )
    page.locator(".drop").dispatch_event("drop", {"dataTransfer": files})


def shown_model(page, server):
    page.wait_for_url("**/#models/*")
    return server.wait(page.url.rpartition("/")[2])


def tab_to(page, target):
    expect(target).to_be_visible()
    for _ in range(60):
        if target.evaluate("node => node === document.activeElement"):
            return
        page.keyboard.press("Tab")
    pytest.fail(f"The keyboard does not reach {target}")


def test_an_example_trains_and_tau_moves_by_keyboard_alone(page, server):
    page.goto(server.url)
    tab_to(page, page.get_by_role("button", name="Motorcycle crash"))
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Train the model")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.get_by_role("img", name="Quantiles of accel by times")).to_be_visible()
    expect(page.locator(".fan .point")).to_have_count(133)
    tab_to(page, page.get_by_role("slider"))
    page.keyboard.press("ArrowLeft")
    expect(page.get_by_text("τ = 0.89")).to_be_visible()


def test_a_dropped_file_trains_with_the_choices_made(page, server):
    page.goto(server.url)
    drop(page, "growth.csv", examples.path("growth").read_bytes())
    page.get_by_label("Column to predict").select_option("age")
    page.get_by_label("Name (optional)").fill("page-age")
    page.get_by_text("Columns, bounds and method").click()
    page.get_by_role("group", name="Predict from").get_by_label("sex").uncheck()
    page.get_by_label("Never above").fill("17")
    page.get_by_label("Method").select_option("qgp")
    page.get_by_text("How the file is read").click()
    with page.expect_response("**/columns?*"):
        page.get_by_label("Decimal mark").select_option("Point")
    expect(page.get_by_text("198 rows, 3 columns")).to_be_visible()
    page.get_by_role("button", name="Train the model").click()
    model = shown_model(page, server)
    assert (model["name"], model["target"], model["method"]) == ("page-age", "age", "qgp")
    assert [feature["name"] for feature in model["features"]] == ["height"]
    assert server.client.get("/models/page-age/quantiles?x=180&tau=0.99").json()["quantiles"] == [[17]]


def test_an_unreadable_file_says_why_and_its_options_do_not_outlive_it(page, server):
    page.goto(server.url)
    drop(page, "old.csv", "größe;y\n1,5;2\n2,5;#DIV/0!\n3;1\n4;5\n5;6\n".encode("cp1252"))
    expect(page.get_by_role("alert")).to_contain_text("encoding")
    page.get_by_label("Encoding").fill("cp1252")
    page.keyboard.press("Tab")
    page.get_by_label("Column to predict").select_option("größe")
    page.get_by_role("button", name="Train the model").click()
    expect(page.get_by_role("alert")).to_contain_text("#DIV/0!")
    drop(page, "new.csv", "höhe,y\n1,2\n".encode())
    expect(page.get_by_label("Column to predict")).to_contain_text("höhe")


def test_codes_can_be_marked_as_categories_and_rows_weighted(page, server):
    codes = ["10115", "20095", "80331", "SW1A"]
    rows = "".join(f"{row},{codes[row % 4]},{int(row > 2)},{row % 7}\n" for row in range(40))
    page.goto(server.url)
    drop(page, "parcels", f",postcode,w,days\n{rows}".encode())
    page.get_by_role("button", name="Train the model").click()
    expect(page.get_by_role("alert")).to_contain_text("'SW1A'")
    page.get_by_role("group", name="Categorical").get_by_label("postcode").check()
    page.get_by_label("Weight of a row").select_option("w")
    page.get_by_role("button", name="Train the model").click()
    model = shown_model(page, server)
    used = [(item["name"], item["type"]) for item in model["features"] if item["type"] != "ignored"]
    assert (used, model["target"], model["rows"]) == ([("postcode", "category")], "days", 37)


def test_a_file_that_was_saved_again_is_not_blamed_on_the_server(page, server, tmp_path):
    file = tmp_path / "rows.csv"
    file.write_text("x,y\n1,2\n2,1\n3,4\n4,3\n5,5\n")
    os.utime(file, (0, 1e9))
    page.goto(server.url)
    page.locator("input[type=file]").set_input_files(file)
    expect(page.get_by_text("5 rows, 2 columns")).to_be_visible()
    file.write_text(file.read_text() + "6,6\n")
    page.get_by_role("button", name="Train the model").click()
    expect(page.get_by_role("alert")).to_contain_text("rows.csv has changed")
    page.locator("input[type=file]").set_input_files(file)
    expect(page.get_by_text("6 rows, 2 columns")).to_be_visible()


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
    page.keyboard.press("Escape")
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


def test_the_theme_follows_the_system_until_one_is_chosen(page, server):
    def is_dark():
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        return int(colour.removeprefix("rgb(").split(",")[0]) < 128

    page.emulate_media(color_scheme="dark")
    page.goto(server.url)
    assert is_dark()
    page.get_by_role("button", name="light theme").click()
    page.reload()
    assert not is_dark()


def test_the_reference_needs_no_network(page, server):
    page.goto(f"{server.url}/docs")
    expect(page.get_by_text("/models/{id}/quantiles").first).to_be_visible()


def test_only_data_files_are_served(server):
    assert server.client.get("/examples/motorcycle.csv").content == examples.path("motorcycle").read_bytes()
    assert server.client.get("/examples/__init__.py").status_code == 404


@pytest.mark.slow
def test_a_column_that_training_would_refuse_is_shown_until_an_option_mends_it(page, server):
    depths = [1, 2, "tbd", 4, 5, 6, 7, 8, 9, 10]
    rows = "".join(f"{depth}  {row % 3}  {row * row or -200}\n" for row, depth in enumerate(depths))
    page.goto(server.url)
    drop(page, "log.txt", f"site north\ndepth  rain  heat\n{rows}".encode())
    expect(page.get_by_text("Reading…")).to_be_hidden()
    page.get_by_text("How the file is read").evaluate("summary => summary.parentElement.open = true")
    page.get_by_label("Delimiter").select_option("Spaces")
    page.get_by_label("Header line").fill("2")
    page.keyboard.press("Tab")
    problem = page.get_by_role("listitem").filter(has_text="'tbd'")
    expect(problem).to_be_visible()
    page.get_by_label("Missing values").fill("tbd; -200")
    page.keyboard.press("Tab")
    expect(problem).to_be_hidden()
    page.get_by_role("button", name="Train the model").click()
    model = shown_model(page, server)
    assert (model["rows"], [feature["name"] for feature in model["features"]]) == (9, ["depth", "rain"])
