"""The explorer page, in a real browser against a real server."""

import itertools
import json
import os
import re
import shutil
import subprocess
from urllib.parse import urlencode

import numpy as np
import pytest

import firth
from firth.build.writing import WriteSettings
from firth_trainer.retrofit import retrofit

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]
DESKTOP, PHONE = {"width": 1200, "height": 800}, {"width": 360, "height": 740}
ODD = ["<script>", "<img src=x onerror=alert(1)>", "it's $(echo a) & #1?", "c++", "東京", "long" * 200]
in_browser = pytest.mark.system


def test_the_page_needs_nothing_from_elsewhere(server):
    page = server.get("/")
    assert page.headers["content-type"].startswith("text/html")
    assert re.fullmatch(r"([a-z-]+ '(self|none|script)'(; )?)+", page.headers["content-security-policy"])
    waiting, seen = re.findall(r'(?:src|href)="(.*?)"', page.text), set()
    while waiting:
        if (path := waiting.pop()) not in seen:
            seen.add(path)
            assert path.startswith("explorer/")
            text = server.get(f"/{path}").raise_for_status().text
            waiting += [f"explorer/{name}" for name in re.findall(r'from "\./(.*?)"', text)]
    assert {"explorer/style.css", "explorer/map.js"} < seen
    assert server.get("/explorer/__init__.py").status_code == 404


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)
    program = shutil.which("chromium")
    assert program, "Install Chromium."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def expect(browser):
    from playwright.sync_api import expect

    return expect


@pytest.fixture
def visit(browser):
    """Opens an address. The test fails on a script's error, a dialog, or a request outside `url`."""
    faults, contexts = [], []

    def open_page(url, state="", viewport=DESKTOP, **options):
        contexts.append(browser.new_context(viewport=viewport, **options))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: (faults.append(dialog), dialog.dismiss()))
        page.on("request", lambda request: request.url.startswith(f"{url}/") or faults.append(request))
        page.on("console", lambda line: "Failed to load resource" in line.text or faults.append(line))
        page.goto(f"{url}/{state}")
        page.wait_for_selector("#answer[aria-busy=false]", state="attached")
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture(scope="module")
def two_models(serve_for_module, tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("models"), np.random.default_rng(0)
    firth.write(folder / "odd.firth", [*ODD, "hot"], random.standard_normal((len(ODD) + 1, 4)))
    firth.write(folder / "weather.firth", ["hot", "cold", "warm"], random.standard_normal((3, 4)))
    (folder / "pairs.csv").write_text("hot,cold,antonym\n")
    space = firth.open(folder / "weather.firth").space
    retrofit(space, folder / "pairs.csv", folder / "weather.firth", 0, WriteSettings())
    return serve_for_module(folder)


def listed(page):
    return page.locator(".ranking a")


def words(hits):
    return [word for word, _ in hits]


def copied_answer(page, **environment):
    """Copies the curl line with its button, and runs it in a shell."""
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.get_by_role("button", name="Copy").click()
    page.get_by_role("button", name="Copied").wait_for()
    line = page.evaluate("navigator.clipboard.readText()")
    done = subprocess.run(line, shell=True, capture_output=True, env={"PATH": os.defpath, **environment})
    return json.loads(done.stdout)


@in_browser
def test_by_keyboard_alone_with_the_state_in_the_address(server, visit, expect, builtin):
    page = visit(server.url)

    def tab_to(target):
        for _ in range(40):
            page.keyboard.press("Tab")
            if target.evaluate("element => element === document.activeElement"):
                return
        raise AssertionError(f"Tab does not reach {target}")

    tab_to(page.get_by_label("Words nearest to"))
    page.keyboard.type("river\n")
    near = words(builtin.neighbors("river", 15))
    expect(listed(page)).to_have_text(near)
    expect(page.locator(".map text")).to_have_text(["river", *near])
    tab_to(listed(page).first)
    page.keyboard.press("Enter")
    expect(listed(page)).to_have_text(words(builtin.neighbors(near[0], 15)))
    page.keyboard.press("Tab")
    expect(page.get_by_label("Words nearest to")).to_be_focused()
    page.go_back()
    expect(page.get_by_label("Words nearest to")).to_have_value("river")
    page.reload()
    expect(listed(page)).to_have_text(near)
    tab_to(page.get_by_role("link", name="Analogy"))
    page.keyboard.press("Enter")
    tab_to(page.get_by_label("This", exact=True))
    for word, key in (("france", "Tab"), ("paris", "Tab"), ("italy", "Enter")):
        page.keyboard.type(word)
        page.keyboard.press(key)
    expect(listed(page)).to_have_text(words(builtin.analogy("france", "paris", "italy", 12)))
    assert page.url.endswith("#analogy?a=france&b=paris&c=italy")


@in_browser
def test_an_estimate_is_announced_and_explained(server, visit, expect, builtin):
    page = visit(server.url, "#neighbors?word=missispi")
    expect(page.locator(".notice")).to_contain_text("is not in the model")
    page.get_by_role("link", name="See how").click()
    expect(page.locator(".evidence bdi")).to_have_text(builtin.resolve("missispi").based_on)


@in_browser
def test_a_refused_word_offers_corrections(serve, visit, expect, builtin):
    page = visit(serve("--unknown", "error").url, "#analogy?a=man&b=king&c=womman")
    expect(page.get_by_role("status")).to_contain_text('"womman" is not in the model')
    page.get_by_role("status").get_by_role("link", name="woman", exact=True).click()
    expect(listed(page)).to_have_text(words(builtin.analogy("man", "king", "woman", 12)))


@in_browser
def test_typing_brings_completions(server, visit, expect):
    page = visit(server.url)
    page.get_by_label("Words nearest to").fill("telesc")
    expect(page.locator("#completions option").first).to_have_text("telescope")


@in_browser
def test_the_axis_shows_the_models_percentiles(server, visit, expect, builtin):
    page = visit(server.url, "#axis?negative=cold,+icy&positive=hot&words=snow+desert+tea")
    placed = builtin.axis(["snow", "desert", "tea"], negative=["cold", "icy"], positive=["hot"])
    placed.sort(key=lambda word: -word.percentile)
    expect(page.locator(".axis li")).to_have_text([f"{p.word}{p.percentile:.1f}" for p in placed])


@in_browser
@pytest.mark.parametrize("word", ODD, ids=range(len(ODD)))
def test_any_word_stays_text_on_the_page_and_in_the_shell(two_models, visit, expect, word):
    page = visit(two_models.url, viewport=PHONE)
    page.get_by_label("Words nearest to").fill(word)
    page.keyboard.press("Enter")
    expect(listed(page)).to_have_count(len(ODD))
    assert set(listed(page).all_text_contents()) == {*ODD, "hot"} - {word}
    assert page.locator("main script, main img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    assert copied_answer(page)["inputs"][0]["word"] == word


@in_browser
def test_an_unknown_script_tag_stays_text_in_the_error(two_models, visit, expect):
    word = "<script>alert(7)</script>"
    page = visit(two_models.url, f"#neighbors?{urlencode({'word': word, 'model': 'weather'})}")
    expect(page.get_by_role("status")).to_contain_text(word)


@in_browser
def test_switching_models_keeps_the_question(two_models, visit, expect):
    page = visit(two_models.url, "#neighbors?word=hot")
    expect(listed(page)).to_have_count(len(ODD))
    page.get_by_label("Model").select_option("weather")
    expect(listed(page)).to_have_count(2)
    expect(page.locator("dl")).to_have_text("Oppositecold")
    expect(page.locator(".map text")).to_have_count(3)
    assert copied_answer(page)["model"] == "weather"
    page.get_by_role("link", name="Analogy").click()
    expect(page.locator(".empty")).to_have_text("Type words that this model has.")
    assert page.url.endswith("#analogy?model=weather")
    page.goto(f"{two_models.url}/#neighbors?word=hot&model=gone")
    expect(page.get_by_role("status")).to_contain_text("There is no model “gone”")


@in_browser
def test_a_key_behind_a_path_prefix(serve, visit, expect):
    server = serve("--root-path", "/words", env={"FIRTH_API_KEYS": "open-sesame"})
    page = visit(server.url, "#neighbors?word=river")
    assert "/words/#" in page.url
    page.keyboard.type("wrong\n")
    expect(page.get_by_role("status")).to_contain_text("refused")
    page.keyboard.type("open-sesame\n")
    expect(listed(page)).to_have_count(15)
    page.reload()
    expect(listed(page)).to_have_count(15)
    assert "sesame" not in page.url + page.content() + server.log_text()
    assert len(copied_answer(page, FIRTH_API_KEY="open-sesame")["results"]) == 15


@in_browser
def test_a_stopped_server_is_reported(serve, visit, expect):
    server = serve()
    page = visit(server.url)
    server.stop()
    page.get_by_role("button", name="Ask").click()
    expect(page.get_by_role("status")).to_contain_text("did not answer")
    expect(listed(page)).to_have_count(0)


def luminance(colour):
    """As WCAG 2 defines it."""
    channels = np.array(re.findall(r"\d+", colour)[:3], float) / 255
    linear = np.where(channels <= 0.04045, channels / 12.92, ((channels + 0.055) / 1.055) ** 2.4)
    return linear @ [0.2126, 0.7152, 0.0722]


COLOURS = """[...document.querySelectorAll("body *:not(svg *, option, noscript)")]
  .filter((e) => [...e.childNodes].some((node) => node.nodeType === 3 && node.data.trim()))
  .map((e) => {
    let under = e;
    while (getComputedStyle(under).backgroundColor === "rgba(0, 0, 0, 0)") under = under.parentElement;
    return [getComputedStyle(e).color, getComputedStyle(under).backgroundColor];
  })"""


@in_browser
@pytest.mark.parametrize("scheme", ["light", "dark"])
@pytest.mark.parametrize("viewport", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_every_view_fits_and_can_be_read(server, visit, scheme, viewport):
    for view in ("neighbors", "analogy", "resolve", "axis"):
        page = visit(server.url, f"#{view}", viewport, color_scheme=scheme)
        assert page.locator(".rows li").count() >= 10
        assert page.evaluate("document.documentElement.scrollWidth") == viewport["width"]
        paper = page.evaluate("getComputedStyle(document.body).backgroundColor")
        assert (luminance(paper) < 0.5) == (scheme == "dark")
        for pair in page.evaluate(COLOURS):
            darker, lighter = sorted(map(luminance, pair))
            assert (lighter + 0.05) / (darker + 0.05) >= 4.5, pair
        if view in ("neighbors", "analogy"):
            page.wait_for_selector(".map text")
            boxes = page.locator(".map text").evaluate_all(
                "all => all.map(t => t.getBBox()).map(b => [b.x, b.y, b.x + b.width, b.y + b.height])"
            )
            for a, b in itertools.combinations(np.array(boxes), 2):
                assert (np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2])).min() < 4
