"""The report, as a browser shows it."""

import base64
import html
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

import sdql

MINE = "MINE SURVIVAL(time, status = 1) FROM sdql_example('lung') USING beam LIMIT 6"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def opened(browser):
    """Opens r.html, which may then say nothing on the console and ask for nothing but itself."""
    page, complaints, requests = browser.new_page(offline=True), [], []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda what: complaints.append(what))
    page.on("request", lambda request: requests.append(request.url))
    address = Path("r.html").resolve().as_uri()

    def open_page():
        page.goto(address)
        return page

    yield open_page
    page.close()
    assert (complaints, requests) == ([], [address])


def column(page, name, table="figures"):
    at = [text.strip() for text in page.locator(f"#{table} th").all_text_contents()].index(name)
    return page.locator(f"#{table} td:nth-child({at + 1})").all_text_contents()


def numbers(texts):
    return [float(text.split()[0]) for text in texts]


def source():
    return Path("r.html").read_text(encoding="utf-8")


def queries(kind):
    return list(map(html.unescape, re.findall(f'(?s)<pre class="{kind}">(.*?)</pre>', source())))


def test_the_table_sorts_and_every_picture_shows(con, opened):
    result = con.sql(MINE)
    result.report("r.html")
    page, found = opened(), result.df()
    assert column(page, "predicate") == list(found.predicate)
    assert numbers(column(page, "p_adjusted")) == pytest.approx(found.p_adjusted, rel=0.05)
    for name in ("size", "p_value", "hazard_ratio"):
        heading = page.get_by_role("button", name=re.compile(f"^{name.replace('_', '_ ?')}"))
        for is_ascending in (True, False):
            heading.click()
            in_order = found.set_index("id")[name][list(map(int, column(page, "id")))]
            assert list(in_order) == sorted(found[name], reverse=not is_ascending)
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 2


def test_undefined_figures_sort_last_either_way(con, opened):
    rules = "RULES (age > 200, age > 70, age < 50)"
    con.sql(f"REPORT {rules} FOR MEAN time FROM sdql_example('lung') TO 'r.html'")
    page = opened()
    for expected in (["2", "3", "1"], ["3", "2", "1"]):
        page.get_by_role("button", name=re.compile("^mean")).press("Enter")
        assert column(page, "id") == expected


def test_heat_maps_hold_a_recount_of_the_shared_rows(con, opened):
    rules = "RULES (age >= 60, sex = 1, age >= 70)"
    con.sql(f"REPORT {rules} FOR MEAN time FROM sdql_example('lung') TO 'r.html'")
    lung = con.sql("FROM sdql_example('lung')").df()
    a, b, c = lung.age >= 60, lung.sex == 1, lung.age >= 70
    shares = [100 * (x & y).sum() / min(x.sum(), y.sum()) for x, y in ((b, a), (c, a), (c, b))]
    cells = opened().locator(".maps figure").first.locator("td").all_text_contents()
    assert numbers(cells) == pytest.approx(shares, abs=0.5)


def test_validation_shows_as_mined_and_fits_a_printed_page(con, opened):
    result = con.sql(f"{MINE} VALIDATE HOLDOUT 40%")
    result.report("r.html")
    page, found = opened(), result.df()
    for name in ("size", "test_size", "test_hazard_ratio", "p_adjusted"):
        assert numbers(column(page, name, "validation")) == pytest.approx(found[name], rel=0.05)
    assert column(page, "confirmed", "validation") == [str(c).lower() for c in found.confirmed]
    assert numbers(column(page, "size")) == list(found["size"] + found.test_size)
    assert "pool the rows searched and the rows held out" in page.inner_text("#rows")
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 673, "height": 1000})  # A4, less the margins.
    assert page.evaluate("document.documentElement.scrollWidth") == 673


def test_hostile_names_and_values_stay_text(con, opened):
    name, value = "</title><img src=x onerror=alert(1)>", "</pre><script>alert(2)</script>{{7*7}}"
    rows = pd.DataFrame(
        {f"by{name}": [value, "plain"] * 30, name: [value, "no", value, value] * 15}
    )
    con.register("<i>odd", rows)
    con.sql(f'MINE TARGET "{name}" FROM "<i>odd" USING beam').report("r.html")
    page = opened()
    assert any(value in text and name in text for text in column(page, "predicate"))
    assert f"is “{value}”" in page.inner_text(".findings")
    assert name in page.inner_text("pre.mining")
    assert page.locator("script").count() == 1
    assert page.locator("i, img:not([src^='data:'])").count() == 0


def test_the_queries_on_the_page_give_its_figures_again(con):
    result = con.sql(MINE)
    result.report("r.html")
    [mining] = queries("mining")
    assert con.sql(mining).fetchall() == result.fetchall()

    con.register("found", result.arrow())
    rows = "FROM sdql_example('lung') WHERE sex = 1"
    con.sql(f"REPORT found {rows} TO 'r.html'")
    [evaluation] = queries("evaluation")
    same = ["predicate", "size", "hazard_ratio", "p_adjusted"]
    assert con.sql(evaluation).df()[same].equals(con.sql(f"EVALUATE found {rows}").df()[same])


def test_rows_in_and_left_out_are_counted(con):
    con.sql("""REPORT RULES (sex = 1) FOR MEAN "meal.cal" FROM sdql_example('lung') TO 'r.html'""")
    meals = con.sql("FROM sdql_example('lung')").df()["meal.cal"]
    text = " ".join(re.sub("<[^>]*>", " ", source()).split())
    assert f"Rows studied {meals.count()} Left out {meals.isna().sum()} rows with no" in text


def test_a_secret_in_the_source_is_nowhere_on_the_page_or_the_plot(con):
    address = "postgres://ann:hunter2@db/x?token=hunter2"
    rows = f"(FROM sdql_example('lung') WHERE '{address}' <> '')"
    result = con.sql(f"MINE MEAN age FROM {rows} USING beam LIMIT 2")
    con.register("found", result.arrow())
    con.sql(f"REPORT (SELECT * REPLACE ('{address}' AS origin) FROM found) FROM {rows} TO 'r.html'")
    images = [base64.b64decode(data) for data in re.findall('base64,([^"]+)', source())]
    assert "postgres://***@db" in source()
    assert "hunter2" not in f"{source()}{images}{result.plot()!r}"


@pytest.mark.parametrize(
    ("rules", "words"),
    [
        ('RULES (sex = 1, age > 70) FOR TARGET "ph.ecog" FROM lung', "<h1>Classes of ph.ecog"),
        ("RULES (sex = 1, age > 70) FOR EFFECT OF status = 1 ON MEAN time FROM lung", "difference"),
        ("(MINE MEAN age FROM lung USING beam HAVING size > 999)", "No subgroups"),
        (
            """(FROM (MINE MEAN age FROM lung USING beam LIMIT 1)
                UNION ALL FROM (MINE MEAN "wt.loss" FROM lung USING beam LIMIT 1))""",
            "cannot be compared",
        ),
    ],
)
def test_other_goals_and_no_rules_have_a_report(con, rules, words):
    con.sql(f"CREATE TABLE lung AS FROM sdql_example('lung'); REPORT {rules} TO 'r.html'")
    assert words in source()


def test_too_many_rules_are_refused_and_the_old_file_stays(con):
    Path("r.html").write_text("old")
    rules = "(SELECT 'age > ' || i AS predicate FROM range(2001) r(i))"
    with pytest.raises(sdql.Error, match="a report takes 2,000"):
        con.sql(f"REPORT {rules} FOR MEAN time FROM sdql_example('lung') TO 'r.html'")
    assert source() == "old"
