"""Every page of the committed run, in a real browser with the network off."""

import functools
from pathlib import Path
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname

import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import sync_playwright

from diseasecourse.book.build import build
from diseasecourse.book.contents import Book
from diseasecourse.book.settings import Settings

PHONE = {"width": 360, "height": 740}
INSPECT = r"""() => {
    const all = selector => [...document.querySelectorAll(selector)];
    const prose = (document.querySelector("article") ?? document.body).cloneNode(true);
    prose.querySelectorAll("pre, code, script, style, .math").forEach(node => node.remove());
    const raw = /\$\$|\$[^$\s]*[\\_^][^$]*\$|\\[a-z]{2,}[{_^]|\{(glue:\w+|numref|cite:\w+)\}/g;
    return [
        ...all("img").filter(i => !i.naturalWidth).map(i => `broken image: ${i.src}`),
        ...all(".math").filter(m => !m.querySelector("mjx-container"))
            .map(m => `unrendered maths: ${m.textContent}`),
        ...all("mjx-merror, mjx-mtext[style*='red']").map(m => `faulty maths: ${m.title}`),
        ...(prose.textContent.match(raw) ?? []).map(text => `raw markup: ${text}`),
        ...all("html, .bd-article-container, article").filter(e => e.scrollWidth > e.clientWidth)
            .map(e => `sideways scroll: ${e.tagName} is ${e.scrollWidth} wide`),
    ];
}"""


@pytest.fixture(scope="module")
def site(chromium, tmp_path_factory):
    return build(Book.find(), Settings(tmp_path_factory.mktemp("site"), execute=False)).parent


@pytest.fixture(scope="module")
def browser(chromium):
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=chromium)
        yield launched.new_context(offline=True, viewport=PHONE)


@functools.cache
def anchors(path):
    return {tag["id"] for tag in BeautifulSoup(path.read_bytes(), "html.parser").select("[id]")}


def faults(browser, path):
    found = []
    with browser.new_page() as page:
        page.on("console", lambda m: m.type == "error" and found.append(f"console: {m.text}"))
        page.on("pageerror", lambda error: found.append(f"script: {error}"))
        page.on("requestfailed", lambda request: found.append(f"not loaded: {request.url}"))
        page.goto(path.as_uri())
        page.evaluate("async () => { await window.MathJax?.startup?.promise }")
        page.evaluate("document.querySelectorAll('article details').forEach(d => d.open = true)")
        page.eval_on_selector_all(
            ".toggle-hidden", "all => all.forEach(e => e.classList.remove('toggle-hidden'))"
        )
        found += page.evaluate(INSPECT)
        links = page.eval_on_selector_all("a[href]", "all => all.map(a => a.href)")
    for link in map(urlsplit, sorted(set(links))):
        target, anchor = Path(url2pathname(link.path)), unquote(link.fragment)
        if link.scheme == "file" and (
            not target.exists() or (anchor and anchor not in anchors(target))
        ):
            found.append(f"broken link: {link.geturl()}")
    return found


@pytest.mark.parametrize("name", [*(page.file for page in Book.find().pages()), "search"])
def test_a_page_reads_offline_on_a_phone(site, browser, name):
    assert faults(browser, site / f"{name}.html") == []


def test_the_site_opens_at_the_introduction(site, browser):
    with browser.new_page() as page:
        page.goto((site / "index.html").as_uri())
        page.wait_for_url(f"**/{Book.find().pages()[0].file}.html")
        assert page.locator("article h1").is_visible()


def test_the_inspection_finds_each_kind_of_fault(site, browser):
    (site / "faulty.html").write_text(
        '<script src="_static/mathjax/tex-chtml.js"></script><script>undeclared()</script>'
        r'<img src="no.png"><a href="no.html">a</a><a href="#no">b</a><p>$x_i$</p>'
        r'<p class="math">y</p><p class="math">\(\misspelt\)</p><p style="width: 900px">wide</p>'
    )
    kinds = [fault.split(":")[0] for fault in faults(browser, site / "faulty.html")]
    assert kinds.count("broken link") == 2
    assert set(kinds) == {
        *("broken image", "broken link", "console", "faulty maths", "not loaded"),
        *("raw markup", "script", "sideways scroll", "unrendered maths"),
    }


def test_the_slider_redraws_the_forecast_from_the_keyboard(site, browser):
    with browser.new_page() as page:
        page.goto((site / "notebooks/first_forecast.html").as_uri())
        slider = page.get_by_role("slider", name="Visits seen")
        panel = page.locator(".forecast-slider svg").first
        last, bands = int(slider.get_attribute("max")), []
        for key, seen in [("Home", 0), ("ArrowRight", 1), ("End", last)]:
            slider.press(key)
            (caption,) = page.locator(".forecast-slider p:visible").all_inner_texts()
            assert caption.startswith(f"{seen} of {last} visits seen")
            assert slider.get_attribute("aria-valuetext") == caption
            assert panel.locator("circle:visible:not([fill='#fff'])").count() == seen
            bands.append(panel.locator("polygon:visible").get_attribute("points"))
        assert len(set(bands)) == 3
