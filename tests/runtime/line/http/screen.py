"""A station with its server, whose loop the test turns, and the page that shows it."""

from contextlib import ExitStack, closing

from runtime.line.http.server import WebServer
from runtime.line.http.watch_api import watch_app
from runtime.line.record.reading import LineRecord
from runtime.line.record.recorder import Recorder
from tests.runtime.line.cell import Cell
from tests.support import free_port

# Notes each different headline that is ever on the screen, with its pictures.
_WATCHER = """() => {
  window.seen = [];
  const note = () => {
    const [word, subject] = ["word", "subject"].map(id => document.getElementById(id).textContent);
    const now = [word, subject, [...document.querySelectorAll("#pictures img")].map(i => i.src)];
    if (String(now) !== String(seen.at(-1))) seen.push(now);
  };
  new MutationObserver(note).observe(document.body, { subtree: true, childList: true });
  note();
}"""
_GREY_LEVELS = """image => {
  const canvas = new OffscreenCanvas(image.naturalWidth, image.naturalHeight).getContext("2d");
  canvas.drawImage(image, 0, 0);
  const { data } = canvas.getImageData(0, 0, image.naturalWidth, image.naturalHeight);
  return data.filter((_, place) => place % 4 < 3).reduce((a, b) => a + b) / (.75 * data.length);
}"""


class Screen(ExitStack):
    def __init__(self, page, banded):
        super().__init__()
        self.page, self._banded, self.port = page, banded, free_port()
        self.url, self.errors = f"http://127.0.0.1:{self.port}/", []
        page.on("pageerror", lambda error: self.errors.append(error))

    def start(self, station=None, token=None, record=None, **cell):
        """Ends the last station, if there is one. The default is a cell with two views."""
        self.close()
        self.cell = None if station else Cell(self._banded, **cell)
        self.station = station = station or self.cell.station
        if record:
            station.outputs += self.enter_context(closing(Recorder(record, station.models))).outputs
            station.record = LineRecord(record)
        address = ("127.0.0.1", self.port)
        self.enter_context(closing(WebServer(watch_app(station, token), address, token)))
        list(station.step(0))
        return self.cell

    def open(self, suffix=""):
        self.page.goto(self.url + suffix)
        self.page.evaluate(_WATCHER)

    def judge(self, top, side="pass", **trigger):
        """When it returns, every output has the verdict."""
        verdict = self.cell.judge(top, side, **trigger)
        for output in self.station.outputs:
            output.catch_up()
        return verdict

    def shows(self, word, subject=""):
        self.has(f"#verdict:has(#word:text-is('{word}')) #subject", subject)

    def has(self, selector, text):
        self.page.locator(selector).filter(has_text=text).first.wait_for()

    def press(self, name):
        self.page.get_by_role("button", name=name).last.click()

    def colour(self):
        return self.page.evaluate("getComputedStyle(verdict).backgroundColor")

    def brightness(self, selector):
        return self.page.locator(selector).first.evaluate(_GREY_LEVELS)

    @property
    def seen(self):
        return self.page.evaluate("seen")

    def is_on_screen(self, selector):
        box, size = self.page.locator(selector).first.bounding_box(), self.page.viewport_size
        right, bottom = box["x"] + box["width"], box["y"] + box["height"]
        return min(box.values()) >= 0 and right <= size["width"] and bottom <= size["height"]
