"""The page of `pairlaw fit --report`, in Chromium. PAIRLAW names the command; SCREENSHOTS, a folder for pictures."""

import math
import os
import random
import shlex
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest
from playwright.sync_api import Browser, Page, sync_playwright

ROOT = Path(__file__).resolve().parents[2]
PAIRLAW = Path(shutil.which(os.environ.get("PAIRLAW", ROOT / "target/debug/pairlaw")) or "no pairlaw").resolve()
HOSTILE = """<img src=x onerror="alert(1)"> & 'it' $HOME.csv"""
WIDTHS = {"phone": 360, "tablet": 760, "desktop": 1200}

# The arguments of each kind of fit, and the headings that only some pages have.
FITS = {
    "liquid": ([str(ROOT / "fixtures/liquid.lammpstrj"), "--equilibrium", "--kt", "1.2"], []),
    "swarm": ([HOSTILE], []),
    "misfit": (["plane.csv", "--nu", "1"], []),
    "tikhonov": (["plane.csv", "--method", "tikhonov", "--confinement", "drift"], ["L-curve", "Outside force"]),
    "tsvd": (["line.csv", "--method", "tsvd", "--confinement", "radial"], ["L-curve", "Outside force"]),
    "fields": (["plane.csv", "--kernel", "general", "--confinement", "general"], ["General kernel", "Outside force"]),
    "line": (["line.csv", "--kernel", "general", "--confinement", "general"], ["General kernel", "Outside force"]),
}

# What a reader would call broken, as a list of complaints.
FAULTS = """() => {
    const faults = [], width = document.documentElement.clientWidth;
    if (document.documentElement.scrollWidth > width) faults.push("the page scrolls sideways");
    for (const plot of document.querySelectorAll("svg.plot")) {
        const fault = what => faults.push(`${plot.getAttribute("aria-label")}: ${what}`);
        const texts = [...plot.querySelectorAll("text")].map(text => [text.textContent, text.getBoundingClientRect()]);
        if ([...plot.querySelectorAll(".label")].filter(label => label.textContent).length != 2) fault("no labels");
        if (plot.querySelectorAll(".tick").length < 4) fault("few ticks");
        if (![...plot.querySelectorAll("path:not(.zero)")].some(path => path.getTotalLength() > 0)) fault("empty");
        texts.forEach(([text, a], k) => {
            if (a.left < 0 || a.right > width) fault(`${text} is cut off`);
            if (Math.max(a.width, a.height) < 11) fault(`${text} is tiny`);
            for (const [other, b] of texts.slice(0, k)) {
                const across = Math.min(a.right, b.right) - Math.max(a.left, b.left);
                const down = Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top);
                if (across > 1 && down > 2) fault(`${text} covers ${other}`);
            }
        });
    }
    return faults;
}"""


def swarm(dimension: int) -> str:
    """A table of 50 particles that repel at short range and attract beyond."""
    rng, count, dt, nu = random.Random(dimension), 50, 0.01, 0.01
    cloud = [[rng.gauss(0, 1) for _ in range(dimension)] for _ in range(count)]
    rows = [",".join(["time", "id", *"xy"[:dimension]])]

    def moved(x: list[float]) -> list[float]:
        pulls = [(2 * math.exp(-(r := math.dist(x, y)) / 2) - 4 * math.exp(-r * r), y) for y in cloud]
        drift = [sum(pull * (y[axis] - x[axis]) for pull, y in pulls) / count for axis in range(dimension)]
        return [at + dt * speed + rng.gauss(0, math.sqrt(2 * nu * dt)) for at, speed in zip(x, drift, strict=True)]

    for step in range(201):
        if step % 5 == 0:
            rows += [",".join(map(str, [step * dt, number, *x])) for number, x in enumerate(cloud)]
        cloud = [moved(x) for x in cloud]
    return "\n".join(rows) + "\n"


@pytest.fixture(scope="module")
def folder(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("report")
    (folder / "line.csv").write_text(swarm(1))
    (folder / "plane.csv").write_text(swarm(2))
    shutil.copy(folder / "plane.csv", folder / HOSTILE)
    return folder


@pytest.fixture(scope="module")
def browser() -> Iterator[Browser]:
    chromium = shutil.which("chromium")
    assert chromium, "these tests need chromium on the PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def page(browser: Browser) -> Iterator[Page]:
    """A tab without a network, in which nothing may be fetched but the report, and nothing may complain."""
    page, events = browser.new_page(offline=True), list[str]()
    page.on("request", lambda request: events.append(request.url))
    page.on("console", lambda message: events.append(message.text))
    yield page
    assert events == [page.url]
    page.close()


def show(page: Page, folder: Path, kind: str) -> list[str]:
    """Opens the report of one kind of fit, and returns the arguments that made it."""
    arguments = ["fit", *FITS[kind][0], "--report", f"{kind}.html"]
    subprocess.run([PAIRLAW, *arguments], cwd=folder, check=True, capture_output=True)
    page.goto((folder / f"{kind}.html").as_uri())
    return arguments


@pytest.mark.parametrize("kind", FITS)
def test_every_part_is_there_and_readable_on_screens_and_paper(page: Page, folder: Path, kind: str) -> None:
    show(page, folder, kind)
    parts = [part.get_attribute("id") for part in page.locator("main > [id]").all()]
    assert parts == ["verdict", "force", "model", "modes", "residuals", "frames", "command"]
    headings = page.locator("figure:has(.plot, .equation) h3").all_inner_texts()
    assert {"Pair potential", "Spectra", "Picard plot, weighted", "Picard plot, unweighted"} <= set(headings)
    assert {"Leading eigenfunctions", "Eigenfunction 1"} & set(headings)
    assert {"L-curve", "General kernel", "Outside force"} & set(headings) == set(FITS[kind][1])
    assert page.locator("#residuals .plot").count() == 1

    pictures = Path(os.environ.get("SCREENSHOTS", folder))
    for name, width in WIDTHS.items():
        page.set_viewport_size({"width": width, "height": 800})
        if pictures != folder:
            page.screenshot(path=pictures / f"{kind}-{name}.png", full_page=True)
        assert page.evaluate(FAULTS) == [], name
    # The text of an A4 page is 688 pixels wide.
    page.set_viewport_size({"width": 688, "height": 1000})
    page.emulate_media(media="print")
    assert page.evaluate(FAULTS) == []
    assert 2 <= page.pdf(path=pictures / f"{kind}.pdf", format="A4").count(b"/Type /Page\n") <= 5


def test_the_first_screen_of_a_phone_has_the_verdict_and_the_force(page: Page, folder: Path) -> None:
    page.set_viewport_size({"width": WIDTHS["phone"], "height": 640})
    show(page, folder, "liquid")
    assert page.locator("h1").inner_text() == "Nothing speaks against this fit"
    assert page.locator("#force .plot").evaluate("plot => plot.getBoundingClientRect().bottom") < 640
    for mark in ["band", "histogram", "unobserved", "s0"]:
        assert page.locator(f"#force .marks .{mark}").is_visible()


def test_the_curve_meets_the_axes_at_the_lennard_jones_force(page: Page, folder: Path) -> None:
    show(page, folder, "liquid")
    # At r = 1 the force is −24. It is read off the screen, from the lines of the labelled ticks.
    force = page.locator("#force .plot").evaluate("""plot => {
        const line = (anchor, text) => [...plot.querySelectorAll(`.tick[text-anchor=${anchor}]`)]
            .find(tick => tick.textContent == text).previousSibling.getBoundingClientRect();
        const [x, zero, unit] = [line("middle", "1").x, line("end", "0").y, line("end", "−20").y];
        const curve = plot.querySelector(".s0");
        for (let along = 0; along < curve.getTotalLength(); along++) {
            const point = curve.getPointAtLength(along).matrixTransform(curve.getScreenCTM());
            if (point.x >= x) return -20 * (point.y - zero) / (unit - zero);
        }
    }""")
    assert force == pytest.approx(-24, abs=1.5)


def test_a_misfit_says_so_with_its_reason_and_claims_no_force(page: Page, folder: Path) -> None:
    show(page, folder, "misfit")
    assert page.locator("h1").inner_text() == "The data contradict the model"
    assert "--nu" in page.locator("#verdict ul").inner_text()
    assert "the band shows" not in page.locator("#force").inner_text()


def test_a_file_name_stays_text_and_the_command_can_be_pasted(page: Page, folder: Path) -> None:
    arguments = show(page, folder, "swarm")
    assert page.locator("img, script").count() == 0
    command = page.locator("#command pre").inner_text()
    assert shlex.split(command) == ["pairlaw", *arguments]
    first = (folder / "swarm.html").read_bytes()
    (folder / "swarm.html").unlink()
    path = f"{PAIRLAW.parent}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(command, shell=True, cwd=folder, env={**os.environ, "PATH": path}, check=True, capture_output=True)
    assert (folder / "swarm.html").read_bytes() == first
