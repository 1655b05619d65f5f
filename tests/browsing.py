"""The interactive page in a real browser, with the user's actions on it."""

import os
import shutil

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
# Generous, since a loaded machine is slow, and nothing waits this long unless it has failed.
PATIENCE_MS = 120_000

# Where a point in the data's units lies on the screen.
PLACE = """([name, x, y]) => {
  const view = Bokeh.index.find_one(Bokeh.documents[0].get_model_by_name(name));
  const box = view.canvas_view.el.getBoundingClientRect();
  return [box.left + view.frame.x_scale.compute(x), box.top + view.frame.y_scale.compute(y)];
}"""
LAYER = """([name, layer, column]) => {
  const plot = Bokeh.documents[0].get_model_by_name(name);
  return [...plot.renderers.find((each) => each.name === layer).data_source.data[column]];
}"""
PAINTED = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"


def launch(playwright):
    # Chromium has no sandbox for root.
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    return playwright.chromium.launch(
        executable_path=CHROMIUM, args=FLAGS, chromium_sandbox=not is_root
    )


class Tab:
    """`requests` has every address that the page asked for, and `faults` its scripts' errors."""

    def __init__(self, browser, url, size=(1440, 1000), **options):
        viewport = dict(zip(("width", "height"), size, strict=True))
        self.page = browser.new_page(viewport=viewport, **options)
        self.page.set_default_timeout(PATIENCE_MS)
        self.requests, self.faults = [], []
        self.page.on("request", lambda request: self.requests.append(request.url))
        self.page.on("pageerror", lambda error: self.faults.append(str(error)))
        self.page.goto(url)
        self.settle()

    def settle(self):
        """Wait until all that was sent has been answered and painted."""
        self.page.wait_for_selector("body[aria-busy=false]", state="attached")
        self.page.evaluate(PAINTED)

    def text(self, selector):
        return self.page.inner_text(selector)

    def wait_for(self, selector, text):
        self.page.locator(selector).filter(has_text=text).first.wait_for()
        self.settle()

    def choose(self, menu, label):
        self.page.select_option(f"#menu-{menu}", label=label)
        self.settle()

    def press(self, name):
        self.page.get_by_role("button", name=name).first.click()
        self.settle()

    def keys(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
        self.settle()

    def place(self, plot, point):
        self.page.locator(f"#{plot}_plot").scroll_into_view_if_needed()
        return self.page.evaluate(PLACE, [plot, *map(float, point)])

    def hover(self, plot, point):
        self.page.mouse.move(*self.place(plot, point), steps=2)

    def click(self, plot, point):
        self.page.mouse.click(*self.place(plot, point))

    def drag(self, plot, start, end):
        start, end = self.place(plot, start), self.place(plot, end)
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*end, steps=3)
        self.page.mouse.up()

    def drawn(self, plot, column, layer="points"):
        return self.page.evaluate(LAYER, [plot, layer, column])

    def drop(self, name, content):
        script = """([name, bytes]) => {
          const dataTransfer = new DataTransfer();
          dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
          document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
        }"""
        self.page.evaluate(script, [name, list(content)])
        self.settle()

    def download(self, name, folder):
        with self.page.expect_download() as started:
            self.page.click(f'a[href="{name}"]')
        started.value.save_as(folder / name)
        return folder / name
