"""From a file to a model, in real Chromium."""

import os
import re

import numpy as np
import pytest
from playwright.sync_api import expect

from qgp import examples
from tests.web.steps import LINE, PHONE, card, downloaded, drop, intercepted, open_part, settled, shown_model

TRAIN = "Train the model"
TABLE = b"a,b,c\n1,5,2\n2,3,1\n3,8,4\n4,1,3\n5,2,6\n6,7,5\n"


def name_field(page):
    return page.get_by_role("form", name="Training").get_by_label("Name", exact=True)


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
    expect(page.get_by_role("button", name=TRAIN)).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.get_by_role("img", name="Quantiles of accel by times")).to_be_visible()
    expect(page.locator(".fan .point")).to_have_count(133)
    tab_to(page, page.get_by_role("slider"))
    page.keyboard.press("ArrowLeft")
    expect(page.get_by_text("τ = 0.89")).to_be_visible()
    page.get_by_role("link", name="Ask").focus()
    tab_to(page, page.get_by_role("link", name="Trust"))
    page.keyboard.press("Enter")
    expect(card(page, "Calibration")).to_be_visible()
    page.go_back()
    expect(page.get_by_text("τ = 0.89")).to_be_visible()

    page.get_by_role("link", name="New model").click()
    page.get_by_role("button", name="Time to relapse").click()
    expect(page.get_by_role("combobox", name="Event")).to_have_value("relapsed")


def test_a_dropped_file_trains_with_the_choices_made(page, server):
    page.goto(server.url)
    drop(page, "growth.csv", examples.path("growth").read_bytes())
    page.get_by_label("Column to predict").select_option("age")
    name_field(page).fill("page-age")
    page.get_by_text("Bounds, directions").click()
    page.get_by_role("checkbox", name="sex").uncheck()
    page.get_by_label("Method").select_option("qgp")
    page.get_by_label("Never above").fill("17,500")
    page.get_by_role("button", name=TRAIN).click()
    expect(page.get_by_role("alert")).to_have_text("Do you mean 17500 or 17.5?")
    page.get_by_role("button", name="17.5").click()
    page.get_by_label("Never below").fill("20")
    page.get_by_role("button", name=TRAIN).click()
    expect(page.get_by_role("alert")).to_have_text(
        "“Never below” is 20, but must be below “Never above”, which is 17.5."
    )
    page.get_by_label("Never below").fill("")
    page.get_by_text("How the file is read").click()
    with page.expect_response("**/columns?*"):
        page.get_by_label("Decimal mark").select_option("Point")
    expect(page.get_by_text("198 rows, 3 columns")).to_be_visible()
    page.get_by_role("button", name=TRAIN).click()
    model = shown_model(page, server)
    assert (model["name"], model["target"], model["method"]) == ("page-age", "age", "qgp")
    assert [feature["name"] for feature in model["features"]] == ["height"]
    assert server.client.get("/models/page-age/quantiles?x=190&tau=0.999").json()["quantiles"] == [[17.5]]


def test_an_unreadable_file_says_why_and_its_options_do_not_outlive_it(page, server):
    page.goto(server.url)
    for name, words in [("rows.json", "JSON files are not read"), ("helmet.qgp", "This is a model")]:
        drop(page, name, b"[]")
        expect(page.get_by_role("alert")).to_contain_text(words)
    drop(page, "old.csv", "größe;y\n1,5;2\n2,5;#DIV/0!\n3;1\n4;5\n5;6\n".encode("cp1252"))
    expect(page.get_by_role("alert")).to_contain_text("Set “Encoding”")
    page.get_by_label("Encoding").fill("cp1252")
    page.keyboard.press("Tab")
    page.get_by_label("Column to predict").select_option("größe")
    page.get_by_role("button", name=TRAIN).click()
    expect(page.get_by_role("alert")).to_contain_text("#DIV/0!")
    drop(page, "new.csv", "höhe,y\n1,2\n".encode())
    expect(page.get_by_label("Column to predict")).to_contain_text("höhe")


def test_codes_can_be_marked_as_categories_and_rows_weighted(page, server):
    codes = ["10115", "20095", "80331", "SW1A"]
    rows = "".join(f"{row},{codes[row % 4]},{int(row > 2)},{row % 7}\n" for row in range(40))
    page.goto(server.url)
    drop(page, "parcels", f",postcode,w,days\n{rows}".encode())
    page.get_by_role("button", name=TRAIN).click()
    expect(page.get_by_role("alert")).to_contain_text(re.compile("'SW1A'.*set its type to Category"))
    page.get_by_label("Read postcode as").select_option("Category")
    page.get_by_text("Bounds, directions").click()
    page.get_by_label("Exposure").select_option("w")
    page.get_by_role("button", name=TRAIN).click()
    expect(page.get_by_label("Exposure")).to_have_attribute("aria-invalid", "true")  # some rows have none
    page.get_by_label("Weight of a row").select_option("w")
    page.get_by_role("button", name=TRAIN).click()
    model = shown_model(page, server)
    used = [(item["name"], item["type"]) for item in model["features"] if item["type"] != "ignored"]
    assert (used, model["target"], model["rows"]) == ([("postcode", "category")], "days", 37)


def test_a_file_that_was_saved_again_is_not_blamed_on_the_server(page, server, tmp_path):
    file = tmp_path / "rows.csv"
    file.write_text("x,y\n1,2\n2,1\n3,4\n4,3\n5,5\n")
    os.utime(file, (0, 1e9))
    page.goto(server.url)
    page.locator("input[type=file]").first.set_input_files(file)
    expect(page.get_by_text("5 rows, 2 columns")).to_be_visible()
    file.write_text(file.read_text() + "6,6\n")
    page.get_by_role("button", name=TRAIN).click()
    expect(page.get_by_role("alert")).to_contain_text("rows.csv has changed")
    page.locator("input[type=file]").first.set_input_files(file)
    expect(page.get_by_text("6 rows, 2 columns")).to_be_visible()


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


def test_the_reference_needs_no_network_and_its_example_takes_no_real_name(page, server):
    page.goto(f"{server.url}/docs")
    page.locator(".opblock-post [data-path='/models']").click()
    expect(page.locator(".opblock.is-open")).to_contain_text('"name": "docs-example"')


def test_only_data_files_are_served(server):
    assert server.client.get("/examples/motorcycle.csv").content == examples.path("motorcycle").read_bytes()
    assert server.client.get("/examples/__init__.py").status_code == 404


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
    problem = page.get_by_text("'tbd' is not a number")
    expect(problem).to_be_visible()
    expect(problem).to_contain_text(
        "list it in “Missing values”; if for 0, set “Values that mean 0” to 'tbd'"
    )
    page.get_by_label("Missing values").fill("tbd; -200")
    page.get_by_role("button", name=TRAIN).click(delay=300)  # straight from the field, as a hand does it
    model = shown_model(page, server)
    assert (model["rows"], [feature["name"] for feature in model["features"]]) == (9, ["depth", "rain"])


def test_the_preview_shows_cells_as_they_were_read_and_what_is_not_used(page, server):
    rows = "".join(f"no {row};{row + 13}.01.2024;1.00{row},5\n" for row in range(9))
    page.goto(server.url)
    drop(page, "sales.csv", f"id;day;price\n{rows}".encode())
    unused, day, price = (page.locator(".preview li").nth(place) for place in range(3))
    expect(price.locator(".sample span").first).to_have_text("1000.5")
    expect(day.locator(".sample span").first).to_have_text("2024-01-13")
    expect(unused).to_contain_text("like an id")
    expect(unused.get_by_role("checkbox")).not_to_be_checked()
    expect(page.get_by_role("combobox", name="Time")).to_have_value("day")
    page.get_by_role("combobox", name="Time").select_option("None")
    page.get_by_role("button", name=TRAIN).click()
    assert shown_model(page, server)["options"] == {"target": "price"}


def test_choices_outlast_a_new_reading_and_a_look_elsewhere_but_not_the_file(page, server):
    other = server.train(**LINE)["id"]
    posts = []
    page.on(
        "request", lambda request: request.method == "POST" and "/models?" in request.url and posts.append(1)
    )
    page.goto(server.url)
    drop(page, "first.csv", TABLE)
    page.get_by_label("Column to predict").select_option("a")
    page.get_by_role("checkbox", name="b", exact=True).uncheck()
    page.get_by_text("Bounds, directions").click()
    page.get_by_label("Never above").fill("0")
    for direction in ("never raises", "never lowers"):
        page.get_by_role("group", name=direction).get_by_label("c").check()
    page.get_by_text("How the file is read").click()
    for encoding, shape in [("no such", "could not be read"), ("cp1252", "6 rows, 3 columns")]:
        page.get_by_label("Encoding").fill(encoding)
        page.keyboard.press("Enter")
        expect(page.get_by_text(shape)).to_be_visible()
    page.locator(f"#models a[href$='{other}']").click()
    page.get_by_role("link", name="New model").click()
    expect(page.get_by_label("Column to predict")).to_have_value("a")
    expect(page.get_by_role("checkbox", name="b", exact=True)).not_to_be_checked()
    expect(page.get_by_label("Never above")).to_have_value("0")
    expect(page.locator("details fieldset:has(:checked) legend")).to_have_text("More never lowers the answer")

    held = []
    page.route("**/columns?*", lambda route: held.append(route))
    drop(page, "second.csv", TABLE)
    expect(page.get_by_role("progressbar", name="Upload")).to_be_visible()
    expect(page.get_by_role("button", name=TRAIN)).to_be_hidden()
    intercepted(page, held, 1).continue_()
    page.get_by_text("Bounds, directions").click()
    page.get_by_role("group", name="never raises").get_by_label("b").check()
    page.get_by_role("button", name=TRAIN).click()
    assert (shown_model(page, server)["options"], len(posts)) == ({"target": "c", "decreasing": ["b"]}, 1)


def test_on_a_phone_an_error_is_beside_its_field_and_the_list_opens_at_its_top(page, server):
    page.set_viewport_size(PHONE)
    page.goto(server.url)
    drop(page, "rows.csv", TABLE)
    name_field(page).fill("Not A Name")
    page.get_by_role("button", name=TRAIN).click()
    expect(page.get_by_role("alert")).to_be_in_viewport()
    expect(name_field(page)).to_be_in_viewport()
    expect(name_field(page)).to_have_attribute("aria-invalid", "true")
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    page.get_by_role("button", name="Models", exact=True).click()
    assert 0 <= page.get_by_role("heading", name="Models").bounding_box()["y"] < 50


def test_a_lost_reply_makes_no_second_model_and_a_late_one_leaves_the_view_alone(page, server):
    other = server.train(**LINE)["id"]
    held = []

    def lose_then_hold(route):
        held.append((route, route.fetch()))
        if len(held) == 1:
            route.abort()

    page.route(re.compile(r"/models\?.*name=page-once"), lose_then_hold)
    page.goto(server.url)
    drop(page, "rows.csv", TABLE)
    name_field(page).fill("page-once")
    page.get_by_role("button", name=TRAIN).click()
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    page.get_by_role("button", name=TRAIN).click()
    page.locator(f"#models a[href$='{other}']").click()
    expect(page.locator(".fan svg")).to_be_visible()
    route, reply = intercepted(page, held, 2)
    with page.expect_response("**/models?limit=*"):
        route.fulfill(response=reply)
    assert page.url.endswith(other)
    assert len(server.client.get("/models?name=page-once").json()["models"]) == 1


def test_an_upload_shows_its_progress_and_its_end_leaves_the_next_file_alone(page, server):
    page.goto(server.url)
    drop(page, "first.csv", TABLE + b"\n" * 100_000)
    name_field(page).fill("page-slow")
    network = page.context.new_cdp_session(page)
    network.send("Network.enable")
    conditions = {"offline": False, "latency": 0, "downloadThroughput": -1}
    network.send("Network.emulateNetworkConditions", conditions | {"uploadThroughput": 50_000})
    held = []
    page.route("**/models?*name=page-slow*", lambda route: held.append(route))
    page.get_by_role("button", name=TRAIN).click()
    drop(page, "second.csv", b"u,v\n1,2\n")
    name_field(page).fill("page-next")
    intercepted(page, held, 1).continue_()
    page.wait_for_function("() => /Uploading: [1-9]/.test(document.body.textContent)")
    expect(page.locator("#models")).to_contain_text("page-slow")
    expect(name_field(page)).to_have_value("page-next")
    network.detach()


def test_open_tickets_are_not_counted_as_finished_and_the_target_stays(page, server):
    statuses = ["open", "closed", "closed", "won't fix"]
    opened = np.datetime64("2024-01-01T08:00") + np.cumsum(np.random.default_rng(0).integers(60, 900, 60))
    rows = "".join(
        f"{at},{row % 7},{statuses[row % 4]},{5 + row * 7 % 23 if row % 4 else 28 - row % 3}\n"
        for row, at in enumerate(opened)
    )
    page.goto(server.url)
    drop(page, "tickets.csv", f"opened,team,status,hours\n{rows}".encode())
    target, event = (page.get_by_role("combobox", name=name) for name in ("Column to predict", "Event"))
    expect(page.get_by_text("suggests opened as the time and status as the event")).to_be_visible()
    event.select_option("None")
    expect(page.get_by_text("With no Event, each row's hours counts as final")).to_be_visible()
    event.select_option("hours")
    expect(target).to_have_value("")  # and not the next column of numbers
    target.select_option("hours")
    event.select_option("status")
    ended = page.get_by_role("group", name="Values that mean ended")
    expect(ended.locator("label:has(:checked)")).to_have_text(["closed"])
    ended.get_by_label("won't fix").check()
    page.get_by_role("button", name=TRAIN).click()
    model = shown_model(page, server)
    assert (model["time"], model["event"]) == ("opened", "status")
    expect(page.locator(".fan path.point")).to_have_count(15)
    expect(card(page, "Forecast")).to_have_count(0)
    limits = page.get_by_text("followed past")  # under the row and under the fan
    expect(limits).to_have_count(2)
    assert len({re.search(r"followed past ([\d.]+)", text)[1] for text in limits.all_text_contents()}) == 1


def test_what_may_never_happen_has_no_number(page, server):
    rng = np.random.default_rng(0)
    seats, followed = rng.integers(1, 40, 300), rng.uniform(30, 360, 300)
    needed = np.where(rng.random(300) < 0.4, rng.lognormal(3, 0.5, 300), np.inf)
    columns = zip(seats, np.minimum(needed, followed), needed <= followed, strict=True)
    rows = "".join(f"{size},{days:.1f},{int(seen)}\n" for size, days, seen in columns)
    page.goto(server.url)
    drop(page, "trials.csv", f"seats,days,converted\n{rows}".encode())
    page.get_by_role("button", name=TRAIN).click()
    model = shown_model(page, server)
    assert (model["target"], model["event"]) == ("days", "converted")
    status = card(page, "One row").get_by_role("status")
    expect(status).to_contain_text(re.compile(r"The chance that it never ends is [56]\d%.*no median"))
    expect(page.locator(".fan .chosen")).to_have_attribute("d", re.compile("^M.*L"))
    page.get_by_role("slider").fill("0.9")
    expect(page.locator(".fan .chosen")).to_have_attribute("d", "")
    expect(page.locator(".density")).to_contain_text("ever end")
    page.locator(".fan").hover()
    expect(page.locator(".fan .readout")).to_contain_text("never at")
    settled(page)
    assert not re.search("NaN|null|Infinity", page.locator("main").inner_html())


def test_a_log_of_sales_is_asked_about_its_gaps_and_a_moment_may_be_two_columns(page, server):
    sold = np.random.default_rng(0).poisson(0.5, (40, 6))
    rows = "".join(f"2023,{week + 1},p{part},{sold[week, part]}\n" for week, part in np.argwhere(sold))
    page.goto(server.url)
    drop(page, "log.csv", f"year,week,part,sold\n{rows}".encode())
    page.get_by_role("combobox", name="Time", exact=True).select_option("year")
    page.get_by_label("Second column of the moment").select_option("week")
    page.get_by_role("combobox", name="Group", exact=True).select_option("part")
    page.get_by_role("button", name=TRAIN).click()
    gaps = page.get_by_label("Steps with no row")
    expect(gaps).to_be_focused()
    expect(page.get_by_role("alert")).to_contain_text("set “Steps with no row” to “Were zero”")
    gaps.select_option("Were zero")
    page.get_by_role("button", name=TRAIN).click()
    model = shown_model(page, server)
    assert (model["time"], model["options"]["gaps"]) == (["year", "week"], "zero")
    expect(card(page, "Forecast").locator("tbody th").first).to_have_text("Mon 9 Oct")
    expect(page.get_by_role("table", name="Reasons")).to_contain_text("part = p0")
    assert downloaded(page, "Download all series")[1][:3] == ["2023", "41", "p0"]
    open_part(page, "Trust")
    expect(page.locator(".backtest .median")).to_have_attribute("d", re.compile(r"^M[\d.,LM]+$"))
