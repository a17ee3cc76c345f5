"""The report as a browser and GitHub's Markdown renderer see it."""

import http.server
import itertools
import re
import threading
from html.parser import HTMLParser

import pytest
from support import wheels as wheel_files
from support.browser import Browser
from support.device import cuda_library, hip_library
from support.device_oracles import inspect
from support.programs import run, wheelyard
from support.run_records import digest, make_cell, make_record, make_step, make_wheel, save, save_large_run

# WCAG's contrast ratio of each element that has text of its own, against the nearest background behind it.
WORST_CONTRAST = """(() => {
  const parts = (colour) => colour.match(/[\\d.]+/g).map(Number);
  const light = (colour) => parts(colour).slice(0, 3).map((value) => value / 255)
    .map((value) => value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4)
    .reduce((sum, value, i) => sum + value * [0.2126, 0.7152, 0.0722][i], 0.05);
  let worst = [99, ""];
  for (const node of document.querySelectorAll("body *")) {
    if (![...node.childNodes].some((child) => child.nodeType === 3) || !node.checkVisibility()) continue;
    let behind = node;
    while (parts(getComputedStyle(behind).backgroundColor)[3] === 0) behind = behind.parentElement;
    const ratio = light(getComputedStyle(node).color) / light(getComputedStyle(behind).backgroundColor);
    if (Math.max(ratio, 1 / ratio) < worst[0]) worst = [Math.max(ratio, 1 / ratio), node.outerHTML];
  }
  return worst;
})()"""
BACKGROUND = "Number(getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0])"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    browser = Browser(tmp_path_factory.mktemp("profile"))
    yield browser
    browser.close()


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """The page of 200 cells. The records lie beside it."""
    folder = tmp_path_factory.mktemp("large")
    records, previous = save_large_run(folder / "records", 2), save_large_run(folder / "previous", 1)
    wheelyard("report", records, "--previous", previous, "-o", folder / "report.html")
    return folder / "report.html"


@pytest.fixture
def bait():
    """A server's URL, and the paths that were asked of it."""
    asked = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}", asked
        server.shutdown()


def test_200_cells_tell_their_story(browser, large):
    browser.open(large)
    assert browser.each("h1") == ["✕17 of 200 cells failed"]
    moved = f"core {digest('core1', 10)} → {digest('core2', 10)}"
    assert browser.each(".since li") == ["17 cells newly failing", "1 cell fixed", moved, "384 wheels changed"]
    assert browser.each(".grid thead th") == ["3.9", "3.10", "3.11", "3.12", "3.13", "3.13t", "3.14", "3.14t"]
    tiles = dict(browser.each(".tile", "[node.dataset.cell, node.querySelector('.label span').textContent]"))
    assert len(tiles) == 200
    assert (tiles["cp312-manylinux_x86_64-rocm"], tiles["cp39-manylinux_x86_64-xpu"]) == ("check", "build")
    assert (tiles["cp39-manylinux_aarch64-cu130"], tiles["cp39-win_amd64-cpu"]) == ("test skipped", "passed")
    assert max(browser.each(".tile", "node.getBoundingClientRect().bottom")) < 900, "the grid fits one screen"

    compiler, check, allowed = browser.each(".failure")
    assert "and 15 more cells" in compiler
    assert "no matching function for call to 'Tensor::narrow(int)'" in compiler
    assert "core::Node::release()" in check
    assert "wheelyard run --lock wheelyard.lock --only cp312-manylinux_x86_64-rocm" in check
    assert f"wheelyard bisect core --good {digest('core1', 40)}" in check
    assert "which is allowed" in allowed

    path = browser.each("#critical-path tbody td:first-child")
    assert (path[0], path[-2:]) == ("core build", ["vision check", "vision test"])
    assert len(browser.each(".bar.critical")) == len(path)
    assert "280000 of 400000 compilations hit (70%)" in browser.each("#caches")[0]
    assert len(browser.each("#install .command")) == 5
    assert browser.each("a[href^='#']", "!!document.getElementById(node.hash.slice(1))").count(False) == 0
    assert (browser.requests(), browser.complaints()) == ([large.as_uri()], [])

    # A tile leads to its own failure, even one that is folded away in a group.
    browser.evaluate("""new Promise(done => { addEventListener('hashchange', done);
        document.querySelector('.tile[data-cell=cp313-manylinux_x86_64-xpu]').click(); }).then(() => true)""")
    assert browser.each(":target .command code", "node.checkVisibility() && node.textContent")[0].endswith(
        "--only cp313-manylinux_x86_64-xpu"
    )
    browser.evaluate("filter.value = 'rocm 312'; filter.dispatchEvent(new Event('input'))")
    assert len(browser.each(".tile:not(.filtered)")) == 5
    assert browser.each(".failure", "node.checkVisibility()") == [False, True, False]


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 400)])
def test_it_is_legible_in_both_schemes_and_on_a_phone(browser, large, scheme, width):
    browser.open(large, scheme, width)
    assert (browser.evaluate(BACKGROUND) < 128) == (scheme == "dark")
    ratio, element = browser.evaluate(WORST_CONTRAST)
    assert 4.5 <= ratio < 21, element
    assert browser.evaluate("document.documentElement.scrollWidth") <= width
    browser.evaluate("theme.click()")
    assert (browser.evaluate(BACKGROUND) < 128) != (scheme == "dark")


def test_wheels_bars_and_caches_show_the_records_figures_without_scripts(browser, tmp_path):
    cell = make_cell()
    libraries = [{"name": "core.libs/libz-0a.so.1", "source": "/usr/lib/libz.so.1"}]
    before = save(tmp_path / "before", make_record([cell], [], wheels=[make_wheel(cell, "core", size=1_000_000)]))
    steps = [
        make_step(cell, "core", "build", 0, 25, reused="cache", saved_seconds=600),
        make_step(cell, "side", "build", 0, 50, reused="shared-cache", saved_seconds=-20),
        make_step(cell, "core", "test", 50, 50, ["core/build"]),
    ]
    wheels = [make_wheel(cell, "core", 2, size=3_000_000, bundled=libraries)]
    record = save(tmp_path / "now", make_record([cell], steps, wheels=wheels))
    wheelyard("report", record, "--previous", before, "-o", tmp_path / "report.html")
    browser.open(tmp_path / "report.html", scripts=False)

    tag, version, size, bundled, commit, changes = browser.each(".wheels tbody td", "node.innerText.trim()")
    assert (tag, version, size) == ("cp312-cp312-manylinux_x86_64", "2.2.0+cpu", "3.0 MB\n+2.0 MB")
    assert (bundled, commit) == ("libz-0a.so.1", digest("core2", 10))
    assert {"version was 2.1.0+cpu", "now bundles libz.so.1", "no longer bundles libgomp.so.1"} < set(
        changes.split("\n")
    )
    share = "Math.round(100 * node.{} / node.parentElement.offsetWidth)".format
    bars = browser.each(".bar", f"[{share('offsetLeft')}, {share('offsetWidth')}, node.matches('.critical')]")
    assert sorted(bars) == [[0, 25, True], [0, 50, False], [50, 50, True]]
    assert "1m 15s of work, 25s of waiting" in browser.each("#critical-path h3")[0]
    assert all(words in browser.each("#caches")[0] for words in ("saved 10m 00s", "cost 20s"))
    assert not any(browser.each("button", "node.checkVisibility()"))


def marked_up_record(folder, url):
    """A record with markup in every text. Returns that markup."""
    text = (
        f"""</pre></code></title>"'><img src="{url}/img" onerror="hit()"><script>hit()</script> &amp; """
        f"![x]({url}/md) ``` | *y* @someone <!--"
    )
    cell = {"id": text, "python": text, "platform": text, "variant": text}
    texts = dict.fromkeys(["error", "hint", "replay", "name"], text)
    lists = {key: [text] for key in ("excerpt", "compiler_errors", "reasons", "warnings", "artifacts", "installed")}
    span = {"package": text, "url": "javascript:hit()", "good": "a" * 40, "bad": "b" * 40}
    more = {"findings": [{"severity": text, "text": f"\n```\n{text}"}], "upstream": [span], "environment": {text: text}}
    step = make_step(cell, text, "test", state="failed", log=".wheelyard/logs/x.log", **texts, **lists, **more)
    wheel = dict.fromkeys(["package", "file", "version", "tag", "commit", "sha256"], text)
    wheel |= {"cells": [text], "changes": [text], "bundled": [{"name": text, "source": text}]}
    record = make_record([cell], [step], wheels=[wheel], install=[{"variant": text, "command": text}])
    record |= dict.fromkeys(["channel", "host", "lock", "stack_file"], text) | {"images": [{"name": text}]}
    record["sources"] = [dict.fromkeys(["package", "kind", "location", "ref", "revision"], text)]
    save(folder, record, {"x": f"\x1b[31m{text}\x1b[0m\n".encode() + b"\xff\x00\n"})
    return text


def test_text_stays_text_and_nothing_is_fetched(browser, tmp_path, bait):
    url, asked = bait
    text = marked_up_record(tmp_path, url)
    page = tmp_path / "report.html"
    wheelyard("report", tmp_path, "-o", page)
    # The escaping must hold without the security policy behind it.
    bare, count = re.subn(r'<meta http-equiv="Content-Security-Policy"[^>]*>', "", page.read_text(errors="replace"))
    assert count == 1
    (tmp_path / "bare.html").write_text(bare)
    for path in (tmp_path / "bare.html", page):
        browser.open(path)
        assert [log.split("\n")[0] for log in browser.each("pre.log")] == [text, text]
        assert browser.each(".error") == browser.each("#install .command code") == [text]
        assert browser.each(".tile", "node.dataset.cell") == [text]
        assert browser.each("img, [onerror], script", "node.tagName") == ["SCRIPT"]
        assert set(browser.each("a", "node.protocol")) == {"file:"}
        assert (browser.requests(), browser.complaints(), asked) == ([path.as_uri()], [], [])

    # The policy holds too; and without it, this test would have seen the request.
    fetch = f"new Promise(done => Object.assign(new Image(), {{onerror: () => done(), src: '{url}/probe'}}))"
    browser.evaluate(fetch)
    assert asked == []
    browser.open(tmp_path / "bare.html")
    browser.evaluate(fetch)
    assert asked == ["/probe"]


MARKED_UP_NAME = """<img src=x onerror="hit()">'&amp;<script>hit()<script>.so"""
GRID_ROWS = "[...node.children].map(field => field.textContent)"


@pytest.fixture(scope="module")
def gpu_wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gpu")
    files = {
        "demo/libfull.so": cuda_library("sm_90a compute_80"),
        f"demo/{MARKED_UP_NAME}": cuda_library({"add": "sm_80 sm_90", "scale": "sm_90"}),
        "demo/libhip.so": hip_library(folder / "libhip.so", "gfx908"),
        "demo/weights.bin": bytes(1_000_000),
    }
    return wheel_files.make_wheel(folder, files)


def assert_shows_the_wheel(browser, inspection):
    columns, overall, marked_up, full = browser.each(".scroll:first-of-type > .support tr", GRID_ROWS)
    fields = {gpu: [row[columns.index(gpu)] for row in (overall, marked_up, full)] for gpu in columns}
    assert fields["NVIDIA"] == ["The wheel", f"demo/{MARKED_UP_NAME}", "demo/libfull.so"]
    assert (fields["sm_75"], fields["sm_80"]) == (["✕", "✕", "✕"], ["part", "1/2", "JIT"])
    assert (fields["sm_90"], fields["sm_120"]) == (["✓", "✓", "✓"], ["part", "✕", "JIT"])
    assert browser.each(".support thead td") == ["NVIDIA", "AMD"]

    # Each box takes its file's share of the map, and no two overlap.
    place = "(({x, y, width, height}) => [x, y, width, height])(node.getBoundingClientRect())"
    ((_, _, width, height),) = browser.each(".map", place)
    boxes = dict(browser.each(".box", f"[node.title.split('\\n')[0], {place}]"))
    for file in inspection["files"][:4]:
        share = boxes[file["file"]][2] * boxes[file["file"]][3] / (width * height)
        assert share == pytest.approx(file["size"] / inspection["installed_size"], abs=0.004)
    for a, b in itertools.combinations(boxes.values(), 2):
        assert any(min(a[i] + a[i + 2], b[i] + b[i + 2]) - max(a[i], b[i]) < 4 for i in (0, 1))
    assert sum("demo/libfull.so\nsm_90a: " in title for title in browser.each(".piece", "node.title")) == 1
    assert browser.each("img, [onerror], script", "node.tagName") == ["SCRIPT"]
    assert browser.complaints() == []


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 400)])
def test_the_page_of_inspect(browser, gpu_wheel, tmp_path, scheme, width):
    page = tmp_path / "wheel.html"
    inspection = inspect(gpu_wheel, "--html", page)
    browser.open(page, scheme, width)
    assert_shows_the_wheel(browser, inspection)
    assert (browser.each("h2"), browser.requests()) == ([gpu_wheel.name], [page.as_uri()])
    ratio, element = browser.evaluate(WORST_CONTRAST)
    assert 4.5 <= ratio < 21, element
    assert browser.evaluate("document.documentElement.scrollWidth") <= width
    browser.evaluate("theme.click()")
    assert (browser.evaluate(BACKGROUND) < 128) != (scheme == "dark")


def test_a_cell_shows_what_its_wheel_runs_on(browser, gpu_wheel, tmp_path):
    cell, inspection = make_cell(), inspect(gpu_wheel)
    record = save(tmp_path, make_record([cell], [make_step(cell, "demo", "check", inspection=inspection)]))
    wheelyard("report", record, "-o", tmp_path / "report.html")
    browser.open(tmp_path / "report.html")
    assert browser.each("#cells .contents > summary code") == [gpu_wheel.name]
    browser.evaluate("document.querySelector('.contents > summary').click()")
    assert_shows_the_wheel(browser, inspection)


class Rendered(HTMLParser):
    """The tags and the table fields that GitHub's renderer makes of a summary."""

    def __init__(self, markdown):
        super().__init__()
        self.tags, self.fields, self.in_field = [], [], False
        self.feed(run("cmark-gfm", "--unsafe", "-e", "table", "-e", "autolink", input=markdown).stdout)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        if tag == "td":
            self.fields.append("")
            self.in_field = True

    def handle_endtag(self, tag):
        self.in_field = self.in_field and tag != "td"

    def handle_data(self, data):
        if self.in_field:
            self.fields[-1] += data


def test_text_stays_text_in_the_summary(tmp_path):
    text = marked_up_record(tmp_path, "http://127.0.0.1:1")
    summary = Rendered(wheelyard("report", tmp_path, "--markdown").stdout)
    assert not {"img", "script", "a", "em"} & set(summary.tags)
    assert (len(summary.fields), summary.fields[0]) == (3 + 5, text)


def test_the_summary_of_200_cells_is_a_grid(large):
    summary = Rendered(wheelyard("report", large.with_name("records"), "--markdown").stdout)
    grid = summary.fields[: 25 * 10]
    assert [grid.count(mark) for mark in ("✅", "❌ build", "❌ check")] == [170, 16, 1]
    assert summary.tags.count("h4") == 3
