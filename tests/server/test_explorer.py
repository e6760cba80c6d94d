"""The explorer page, in a real browser against a real server."""

import itertools
import json
import os
import re
import shutil
import socket
import subprocess
from urllib.parse import urlencode

import numpy as np
import pytest

import firth
import firth_trainer
from firth.build.writing import WriteSettings
from firth_trainer.classifier.training import train_classifier
from firth_trainer.retrofit import retrofit

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]
DESKTOP, PHONE = {"width": 1200, "height": 800}, {"width": 360, "height": 740}
NARROW = {"width": 320, "height": 568}
ODD = ["<script>", "<img src=x onerror=alert(1)>", "it's $(echo a) & #1?", "c++", "東京", "long" * 200]
in_browser = pytest.mark.system


def test_the_page_needs_nothing_from_elsewhere(server):
    page = server.get("/")
    assert page.headers["content-type"].startswith("text/html")
    assert re.fullmatch(r"([a-z-]+ '(self|none|script)'(; )?)+", page.headers["content-security-policy"])
    waiting, seen = re.findall(r'(?:src|href)="(.*?)"', page.text), set()
    assert server.get("/" + waiting.pop()).text.count("swagger")  # The last link is to the API's reference.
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
        return settled(page)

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


def settled(page):
    page.wait_for_selector("#answer[aria-busy=false]", state="attached")
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    return page


def click(page, name):
    page.get_by_role("link", name=name, exact=True).first.click()
    return settled(page)


def ask(page, label, text):
    page.get_by_label(label).fill(text)
    page.keyboard.press("Enter")
    return settled(page)


def seen(page):
    """The tab, the fields and the answer. The labels on a map tell where it stands."""
    return page.evaluate("""[
      document.querySelector("nav [aria-current]").text,
      [...new FormData(document.getElementById("question"))],
      document.getElementById("status").textContent,
      document.getElementById("answer").textContent,
    ]""")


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
    near = words(builtin.neighbors("river", 15, distinct=True))
    expect(listed(page)).to_have_text(near)
    expect(page.locator(".map text")).to_have_text(["river", *near])
    tab_to(listed(page).first)
    page.keyboard.press("Enter")
    expect(listed(page)).to_have_text(words(builtin.neighbors(near[0], 15, distinct=True)))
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
    expect(listed(page)).to_have_text(words(builtin.analogy("france", "paris", "italy", 12, distinct=True)))
    assert page.url.endswith("#analogy?a=france&b=paris&c=italy&model=builtin&neighbors.word=river")


@in_browser
def test_an_estimate_is_announced_and_explained(server, visit, expect, builtin):
    page = visit(server.url, "#neighbors?word=missispi")
    expect(page.locator(".notice")).to_contain_text("is not in the model")
    page.get_by_role("link", name="See how").click()
    expect(page.locator(".evidence a")).to_have_text(builtin.resolve("missispi").based_on)


@in_browser
def test_a_refused_word_offers_corrections(serve, visit, expect, builtin):
    page = visit(serve("--unknown", "error").url, "#analogy?a=man&b=king&c=womman")
    expect(page.get_by_role("status")).to_contain_text('"womman" is not in the model')
    page.get_by_role("status").get_by_role("link", name="woman", exact=True).click()
    expect(listed(page)).to_have_text(words(builtin.analogy("man", "king", "woman", 12, distinct=True)))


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
    expect(listed(page).filter(has_text=word)).to_have_count(0)  # until then, the example is shown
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
    expect(click(page, "Axis").get_by_label("From these words")).to_have_value("hot")
    assert "#axis?model=weather" in page.url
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
def test_it_recovers_when_a_stopped_server_is_back(serve, visit, expect):
    keys = {"FIRTH_API_KEYS": "sesame"}
    server = serve(env=keys)
    locked, page = visit(server.url), visit(server.url)
    ask(page, "API key", "sesame")
    server.stop()
    for failed in (ask(locked, "API key", "sesame"), click(page, "piano")):
        expect(failed.get_by_role("status")).to_contain_text("did not answer")
        expect(listed(failed)).to_have_count(0)
    serve(env=keys | {"FIRTH_PORT": server.url.rpartition(":")[2]})
    expect(listed(click(page, "piano"))).to_have_count(15)
    expect(listed(click(locked, "Try again"))).to_have_count(15)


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
    for view in ("neighbors", "analogy", "resolve", "axis", "texts", "overview"):
        page = visit(server.url, f"#{view}", viewport, color_scheme=scheme)
        assert page.locator(".rows li, dd").count() >= (0 if view in ("texts", "overview") else 10)
        assert page.evaluate("document.documentElement.scrollWidth") == viewport["width"]
        paper = page.evaluate("getComputedStyle(document.body).backgroundColor")
        assert (luminance(paper) < 0.5) == (scheme == "dark")
        for pair in page.evaluate(COLOURS):
            darker, lighter = sorted(map(luminance, pair))
            assert (lighter + 0.05) / (darker + 0.05) >= 4.5, pair
        if view in ("neighbors", "analogy", "overview"):
            page.wait_for_selector(".map text")
            assert_apart(page.locator(".map text:visible"))


def assert_apart(labels):
    boxes = labels.evaluate_all(
        "all => all.map(t => t.getBoundingClientRect()).map(b => [b.left, b.top, b.right, b.bottom])"
    )
    assert len(boxes) > 2
    for a, b in itertools.combinations(np.array(boxes), 2):
        assert (np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2])).min() < 4


RUSSIAN = ["кошка", "собака", "лошадь", "корова", "машина", "дорога", "город", "страна"]
IDS = [f"catalogue/kitchen-and-dining/item-{a:02}-{b:02}" for a in range(4) for b in range(6)]


GROCERIES = ["whole milk", "milk", "bag, blue", '12" pizza', "soda"]
TOPICS = {"food": ["bread", "soup", "rice", "cake"], "sport": ["golf", "rugby", "tennis", "hockey"]}
OPENS_ON = {"builtin": "Neighbours", "russian": "Neighbours", "shop": "Recommend", "imported": "Recommend"}
OPENS_ON |= {"documents": "Search", "lsa": "Search", "topics": "Label", "numbers": "Label"}


@pytest.fixture(scope="module")
def kinds(serve_for_module, tmp_path_factory, builtin, shell):
    folder, random = tmp_path_factory.mktemp("kinds"), np.random.default_rng(0)
    shutil.copy(builtin.space.file.path, folder / "builtin.firth")
    firth.write(folder / "russian.firth", RUSSIAN, random.standard_normal((len(RUSSIAN), 4)))
    firth.write(folder / "imported.firth", GROCERIES, random.standard_normal((5, 4)), items=True)
    sessions = [list(random.choice(IDS[start : start + 6], 4)) for start in [0, 6, 12, 18] * 30]
    firth_trainer.train(sessions, folder / "shop.firth", items=True)
    rows = ["id,text", "k1,steel kettle", "s2,<b>leather</b> sofa", "g3,glass greenhouse"]
    things = itertools.product([*TOPICS["food"], *TOPICS["sport"]], ["club", "shop", "book"])
    rows += [f"{a}-{b},a {a} {b} for the weekend" for a, b in things]
    (folder / "d.csv").write_text("\n".join(rows))
    shell("index", folder / "d.csv", "-o", folder / "documents.firth")
    shell("train", folder / "d.csv", "-o", folder / "lsa.firth", "--method", "lsa", "--dim", "6")
    examples = [(f"{a} {b}", label) for label, words in TOPICS.items() for a in words for b in words]
    train_classifier(examples, builtin)[0].save(folder / "topics.firth")
    numbered = [(text, len(label)) for text, label in examples]
    train_classifier(numbered, builtin, frozen=True)[0].save(folder / "numbers.firth")
    return serve_for_module(folder)


@in_browser
@pytest.mark.parametrize("model", OPENS_ON)
def test_every_example_is_answered_and_every_address_opens_its_view(kinds, visit, model):
    page, fresh = visit(kinds.url, f"#?model={model}"), visit(kinds.url, f"#?model={model}")

    def check():
        shown = seen(settled(page))
        assert not shown[2]
        assert page.locator(".card").count()
        assert not re.search("could not be loaded|None\\.|No document|Not in the model, and", shown[3])
        fresh.goto("about:blank")
        fresh.goto(page.url)
        assert seen(settled(fresh)) == shown

    assert seen(page)[0] == OPENS_ON[model]
    for tab in page.locator("nav a").all_text_contents():
        examples = click(page, tab).locator(".examples a")
        assert examples.count() or tab == "Map"
        for example in examples.all():
            example.click()
            assert not seen(settled(page))[2]
        check()
        if (links := page.locator("#answer :is(a:not(svg a), text):visible")).count():
            links.last.click()
            check()


@in_browser
def test_back_and_the_tabs_return_to_what_was_there(server, visit, expect):
    page = visit(server.url)
    first = seen(page)
    listed(page).first.click()
    assert seen(settled(page)) != first
    page.go_back()
    expect(page.get_by_label("Words nearest to")).to_have_value("bass")
    assert seen(settled(page)) == first
    volcano = seen(ask(page, "Words nearest to", "volcano"))
    click(page, "Analogy").get_by_label("as this is to").fill("girl")
    assert seen(click(page, "Neighbours")) == volcano
    page.reload()
    assert seen(settled(page)) == volcano
    assert seen(click(page, "Analogy"))[1] == [["a", "man"], ["b", "king"], ["c", "girl"]]


@in_browser
def test_another_model_opens_on_its_own_example(kinds, visit, expect):
    page = visit(kinds.url, "#?model=builtin")
    for model in ("russian", "shop", "imported", "documents", "lsa", "topics", "numbers", "builtin"):
        page.locator(".examples a").last.click()
        settled(page).get_by_label("Model").select_option(model)
        page.wait_for_url(f"**model={model}")
        assert seen(settled(page)) == seen(visit(kinds.url, f"#?model={model}"))
    ask(page, "Words nearest to", "volcano").get_by_label("Model").select_option("russian")
    expect(page.get_by_label("Words nearest to")).to_have_value(RUSSIAN[0])


@in_browser
def test_a_search_marks_corrects_and_leads_on(kinds, visit, expect):
    page = visit(kinds.url, "#?model=documents")
    hits = page.locator(".documents li")
    expect(hits.first).to_contain_text("steel kettle")
    ask(page, "Documents about", "lether sofas")
    expect(hits.first.locator("mark")).to_have_text(["leather", "sofa"])
    expect(page.locator(".notice")).to_contain_text("lether was read as leather")
    assert page.locator(".documents b").count() == 0
    ask(page, "Documents about", "rugby club weekend")
    expect(hits).to_have_count(10)
    click(page, "More documents")
    expect(hits).to_have_count(20)
    expect(hits.nth(10)).to_be_focused()
    ids = click(page, "More like this").locator(".documents bdi").all_text_contents()
    assert "rugby-club" not in ids
    assert re.search("rugby|club", ids[0])


@in_browser
def test_a_basket_grows_and_shrinks_by_clicks(kinds, visit, expect):
    page = ask(visit(kinds.url, "#?model=imported"), "A basket of items", "whole milk")
    assert set(listed(page).all_text_contents()) == set(GROCERIES[1:])
    assert page.locator(".bar").first.evaluate("bar => bar.style.getPropertyValue('--share')") == "1"
    for item in GROCERIES[2:4]:
        listed(page).filter(has_text=item).click()
        settled(page)
    assert set(listed(page).all_text_contents()) == {"milk", "soda"}
    assert set(listed(click(page, "whole milk ×")).all_text_contents()) == {"whole milk", "milk", "soda"}
    assert "words" not in click(page, "Neighbours").inner_text("main").lower()


@in_browser
def test_a_classifier_opens_on_a_text_to_label(kinds, visit, expect):
    page = visit(kinds.url, "#?model=topics")
    expect(page.locator(".evidence li")).to_have_count(2)
    page.get_by_label("A text to label").fill(
        "Dear Sir,\ntennis and golf\nYours, Ann Lee\n" + "This notice is confidential. " * 400
    )
    page.keyboard.press("Enter")
    expect(page.locator(".verdict")).to_have_text("sport")
    expect(page.locator(".story q")).to_have_text("tennis and golf")


@in_browser
@pytest.mark.parametrize("viewport", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_items_open_on_a_basket_and_long_ids_can_be_told_apart(kinds, visit, expect, viewport):
    page = visit(kinds.url, "#?model=shop", viewport)
    page.get_by_label("A basket of items").fill(f"{IDS[0]}, gone")
    page.keyboard.press("Enter")
    expect(page.locator(".notice")).to_contain_text("gone")
    assert set(listed(page).all_text_contents()[:5]) == set(IDS[1:6])
    page.get_by_role("link", name="Neighbours").click()
    expect(page.locator(".map text")).to_have_count(16)
    assert len(set(page.locator(".map text").all_text_contents())) == 16
    assert_apart(page.locator(".map text:visible"))
    assert listed(page).evaluate_all("all => all.every(a => a.scrollWidth <= a.clientWidth)")


@in_browser
def test_a_model_in_another_language_has_its_own_examples(kinds, visit, expect):
    page = visit(kinds.url, "#?model=russian")
    for name in ("Neighbours", "Analogy", "Texts", "Axis"):
        page.get_by_role("link", name=name).click()
        expect(page.get_by_role("link", name=name)).to_have_attribute("aria-current", "page")
        expect(page.locator(".card").first).to_be_visible()
        assert set(re.findall(r"\w+", page.locator("#question input").first.input_value())) <= set(RUSSIAN)


@in_browser
def test_typed_text_stays_across_tabs_and_models(kinds, visit, expect):
    page = visit(kinds.url, "#analogy?model=russian")
    page.get_by_label("This", exact=True).fill("город")
    page.get_by_role("link", name="Neighbours").click()
    page.get_by_label("Words nearest to").fill(IDS[3])
    page.get_by_role("link", name="Analogy").click()
    expect(page.get_by_label("This", exact=True)).to_have_value("город")
    page.get_by_role("link", name="Neighbours").click()
    expect(page.get_by_label("Words nearest to")).to_have_value(IDS[3])
    page.get_by_label("Model").select_option("shop")
    expect(listed(page)).to_have_count(15)
    expect(page.get_by_label("Items nearest to")).to_have_value(IDS[3])


@in_browser
def test_the_page_stays_with_its_model_and_avoids_a_damaged_one(serve, tmp_path, visit, expect, eventually):
    (folder := tmp_path / "models").mkdir()
    (folder / "a.firth").write_text("damaged")
    firth.write(folder / "m.firth", ["hot", "cold", "warm"], np.eye(3))
    server = serve(folder)
    eventually(lambda: server.log("model rejected"))  # For its first second, a file may be half written.
    page = visit(server.url, "#neighbors?word=hot")
    assert page.url.endswith("word=hot&model=m")
    expect(page.locator("#models option")).to_have_text(["a (damaged)", "m"])
    firth.write(folder / "b.firth", ["hot", "x"], np.eye(2))
    page.wait_for_function("async () => (await (await fetch('models')).json()).models.length == 3")
    page.reload()
    expect(listed(page)).to_have_count(2)


@in_browser
def test_a_server_that_hangs_gets_a_sign_and_then_a_message(server, visit, expect):
    page = visit(server.url)
    page.evaluate("() => { const real = AbortSignal.timeout; AbortSignal.timeout = () => real(2500); }")
    page.route("**/neighbors?*", lambda _: None)
    page.get_by_role("button", name="Ask").click()
    expect(page.get_by_role("status")).to_contain_text("Waiting")
    expect(page.get_by_role("status")).to_contain_text("did not answer in")
    expect(listed(page)).to_have_count(0)


@in_browser
def test_half_an_address_or_a_failed_map_gets_a_plain_message(server, visit, expect):
    page = visit(server.url, "#analogy?a=man")
    expect(page.locator(".empty")).to_contain_text("Fill in")
    expect(ask(click(page, "Axis"), "to these", ",").locator(".empty")).to_contain_text("Fill in")
    page.route("**/project?*", lambda route: route.fulfill(status=502, body="Bad gateway"))
    page.get_by_role("link", name="Neighbours").click()
    expect(listed(page)).to_have_count(15)
    expect(page.locator(".story")).to_contain_text("could not be loaded")


@in_browser
def test_a_narrow_phone_shows_fields_poles_and_one_note(server, visit, expect):
    page = visit(server.url, "#analogy", NARROW)
    assert page.evaluate("document.documentElement.scrollWidth") == NARROW["width"]
    assert page.locator("#question input").evaluate_all(
        "all => all.every(i => i.scrollWidth <= i.clientWidth)"
    )
    capitals = "Snow Rain Tea Fire Ice Sun Soup Winter Desert Oven"
    poles = {"negative": "refrigeration", "positive": "internationalization", "words": capitals}
    page = visit(server.url, f"#axis?{urlencode(poles)}", NARROW)
    expect(page.locator(".notice")).to_have_count(1)
    assert_apart(page.locator(".ends span"))


@in_browser
def test_senses_are_shown_and_a_sentence_chooses_one(server, visit, expect, builtin):
    sentence = "He caught a bass in the lake"
    page = visit(server.url, f"#neighbors?{urlencode({'word': 'bass', 'context': sentence})}")
    expect(listed(page)).to_have_text(words(builtin.neighbors("bass", 15, context=sentence, distinct=True)))
    senses = sorted(builtin.senses("bass", 7), key=lambda sense: -sense.share)
    expect(page.locator(".senses li")).to_have_count(len(senses))
    page.get_by_role("link", name="Map").click()
    page.locator(".overview text").first.click()
    expect(page.get_by_label("in this sentence")).to_have_value("")
    page = visit(server.url, "#neighbors?word=bass")
    shown = set()
    for place, sense in enumerate(senses):
        page.locator(".senses .figure").nth(place).click(force=True)
        expect(page.locator(".senses [aria-current]")).to_have_text(f"As in {sense.words[0]}")
        shown.add(tuple(near := listed(page).all_text_contents()))
        closeness = [builtin.similarities(near, other.words).mean() for other in senses]
        assert np.argmax(closeness) == place
    assert len(shown) == len(senses) > 1


@in_browser
def test_the_whole_map_pans_zooms_and_finds(server, visit, expect):
    page = visit(server.url, "#overview?word=Music")
    label = page.locator(".overview .asked text", has_text=re.compile("^music$"))
    before = label.bounding_box()
    page.mouse.move(before["x"] + 100, before["y"] - 50)
    page.mouse.down()
    page.mouse.move(before["x"] + 40, before["y"] - 50, steps=3)
    page.mouse.up()
    page.evaluate("new Promise(requestAnimationFrame)")
    assert label.bounding_box()["x"] == pytest.approx(before["x"] - 60, abs=2)
    page.get_by_role("button", name="Zoom in").click()
    page.evaluate("new Promise(requestAnimationFrame)")
    assert label.bounding_box()["x"] == pytest.approx(before["x"] - 120, abs=3)
    label.click()
    expect(page.get_by_label("Words nearest to")).to_have_value("music")


@in_browser
@pytest.mark.parametrize("viewport", [DESKTOP, NARROW], ids=["desktop", "narrow"])
def test_a_searched_word_is_labelled_and_in_sight(server, visit, expect, builtin, viewport):
    page = visit(server.url, "#overview", viewport)
    some = [point.word for point in builtin.overview()[100::400]]
    for typed, label in {word: word for word in ["queen", "cat", "aardvark", *some]}.items() | {
        ("freind", "friend")
    }:
        marked = ask(page, "Find on the map", typed).locator(".overview .asked text")
        expect(marked).to_have_text(label)
        expect(marked).to_be_in_viewport(ratio=0.9)
    marked.click()
    expect(page.get_by_label("Words nearest to")).to_have_value(label)


@in_browser
def test_the_map_keeps_its_place(server, visit, expect):
    page = visit(server.url, "#overview?word=music")
    page.get_by_role("button", name="Zoom in").click()
    label = settled(page).locator(".overview a", has_text=re.compile("^music$"))
    place = label.locator("text").get_attribute
    page.locator(".overview").press("ArrowLeft")
    settled(page)
    before = float(place("x")), float(place("y"))
    label.click()
    expect(listed(page)).to_have_count(15)
    page.go_back()
    assert (float(place("x")), float(place("y"))) == pytest.approx(before, abs=1)
    ask(page, "Find on the map", "§§§")
    expect(page.locator(".notice")).to_contain_text("not in the model")
    assert (float(place("x")), float(place("y"))) == pytest.approx(before, abs=1)


@in_browser
def test_a_text_with_an_unknown_word_is_corrected_by_a_click(serve, visit, expect):
    page = visit(serve("--unknown", "error").url, "#texts?text=Cheap+Hedphones!&other=a+headset")
    assert "a misspelling" not in page.inner_text(".examples")
    expect(click(page, "headphones").get_by_label("A text")).to_have_value("Cheap headphones!")
    expect(page.locator(".score")).to_be_visible()


@in_browser
def test_behind_nginx_with_a_path_prefix(server, tmp_path, visit, expect, eventually):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    folders = "".join(
        f"{kind}_temp_path {tmp_path}/{kind};"
        for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    site = f"server {{ listen 127.0.0.1:{port}; location /a/words/ {{ proxy_pass {server.url}/; }} }}"
    (tmp_path / "nginx.conf").write_text(
        f"daemon off; pid {tmp_path}/nginx.pid; events {{}} http {{ access_log off; {folders} {site} }}"
    )
    with subprocess.Popen(["nginx", "-e", "stderr", "-c", tmp_path / "nginx.conf"]) as proxy:
        try:
            eventually((tmp_path / "nginx.pid").exists)
            page = visit(f"http://127.0.0.1:{port}/a/words", "#texts")
            expect(page.locator(".verdict")).to_be_visible()
            assert copied_answer(page)["score"] == pytest.approx(float(page.inner_text(".verdict")), abs=1e-3)
        finally:
            proxy.terminate()
