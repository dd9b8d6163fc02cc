"""Firefox, through Selenium, with the part of Playwright's interface that the tests use.

Playwright drives only its own build of Firefox, and not the one that users have.
"""

import re
import time
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

from selenium import webdriver
from selenium.common.exceptions import WebDriverException
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.select import Select

PATIENCE = 900
"""Seconds. On a cold machine, a first job compiles its kernels."""
# Without these, Firefox calls its makers' servers, starts processes that no test needs, and paints all the time.
QUIET = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "dom.ipc.processPrelaunch.enabled": False,
    "fission.autostart": False,
    "dom.ipc.processCount": 1,
    "ui.prefersReducedMotion": 1,
    "layout.frame_rate": 5,
    "ui.caretBlinkTime": 0,
    "layout.spellcheckDefault": 0,
    "dom.ipc.keepProcessesAlive.web": 1,
    "browser.tabs.remote.separatePrivilegedContentProcess": False,
    "browser.download.alwaysOpenPanel": False,
    "extensions.webextensions.remote": False,
    "network.process.enabled": False,
    "places.history.enabled": False,
    "javascript.options.ion": False,
}
ROLES = {"button": "button", "link": "a", "navigation": "nav", "heading": "h1, h2"}
FIND = """let found = [document];
for (const {css, at, name, exact, shown, frame} of arguments[0]) {
  if (at !== undefined) { found = found.length ? [found.at(at)] : []; continue; }
  found = found.flatMap((each) => [...each.querySelectorAll(css)]).filter((each) => {
    const text = (each.ariaLabel ?? (each.labels?.[0] ?? each).textContent).trim();
    return (!shown || each.checkVisibility()) && (!name || (exact ? text === name : text.includes(name)));
  });
  if (frame) found = found.map((each) => each.contentDocument);
}
"""


def until(look, what):
    deadline, seen, pause = time.monotonic() + PATIENCE, None, 0.1
    while time.monotonic() < deadline:
        try:
            if seen := look():
                return seen
        except WebDriverException as error:  # The element was redrawn, or is not yet in reach.
            seen = error.msg
        time.sleep(pause := min(1.5 * pause, 1))
    raise AssertionError(f"{what}: {seen}")


class Locator:
    def __init__(self, page, steps=()):
        self.page, self.steps = page, steps

    def _then(self, **step):
        return Locator(self.page, (*self.steps, step))

    def locator(self, css, has_text=None):
        return self._then(css=css, name=has_text)

    def frame_locator(self, css):
        return self._then(css=css, frame=True)

    def get_by_role(self, role, name=None, exact=False):
        return self._then(css=ROLES[role], name=name, exact=exact, shown=True)

    def get_by_label(self, name, exact=False):
        return self._then(css="input, select, textarea", name=name, exact=exact)

    first = property(lambda self: self._then(at=0))
    last = property(lambda self: self._then(at=-1))

    def each(self, function):
        return self.page.driver.execute_script(f"{FIND} return found.map({function});", self.steps)

    def _do(self, action):
        until(lambda: (found := self.each("e => e")) and [action(found[0])], self.steps)

    def evaluate(self, function):
        return until(lambda: self.each(function), self.steps)[0]

    def click(self):
        self._do(lambda element: element.click())

    check = click

    def fill(self, text):
        self._do(lambda element: (element.send_keys(Keys.CONTROL, "a"), element.send_keys(text)))

    def set_input_files(self, path):
        self._do(lambda element: element.send_keys(str(path)))

    def select_option(self, value=None, label=None):
        self._do(lambda e: Select(e).select_by_visible_text(label) if label else Select(e).select_by_value(value))

    def get_attribute(self, name):
        return self.evaluate(f"e => e.getAttribute({name!r})")

    def all_text_contents(self):
        return self.each("e => e.textContent")

    def text_content(self):
        return self.evaluate("e => e.textContent")

    def count(self):
        return len(self.all_text_contents())

    def is_visible(self):
        return any(self.each("e => e.checkVisibility()"))


def _matches(wanted, text, whole):
    text = " ".join(text.split())
    return wanted.search(text) if isinstance(wanted, re.Pattern) else wanted == text if whole else wanted in text


def _has_texts(found, wanted):
    wanted, texts = wanted if isinstance(wanted, list) else [wanted], found.all_text_contents()
    return len(wanted) == len(texts) and all(map(_matches, wanted, texts, [True] * len(texts)))


CONDITIONS = {
    "to_have_text": _has_texts,
    "to_contain_text": lambda found, wanted: _matches(wanted, found.text_content(), False),
    "to_have_count": lambda found, count: found.count() == count,
    "to_have_value": lambda found, value: found.evaluate("e => e.value") == value,
    "to_have_attribute": lambda found, name, value: (found.get_attribute(name) or "") == value,
    "to_be_visible": Locator.is_visible,
    "to_be_hidden": lambda found: not found.is_visible(),
    "to_be_checked": lambda found: found.evaluate("e => e.checked"),
    "to_be_focused": lambda found: found.evaluate("e => e === document.activeElement"),
}


class Expectation:
    def __init__(self, found):
        self.found = found

    def __getattr__(self, name):
        holds, wanted = CONDITIONS[name.removeprefix("not_")], not name.startswith("not_")
        return lambda *given: until(lambda: bool(holds(self.found, *given)) == wanted, (self.found.steps, name, given))


class Page(Locator):
    def __init__(self, browser):
        super().__init__(self)
        self.browser, self.handle = browser, browser.driver.current_window_handle
        self.keyboard = SimpleNamespace(press=self._press, type=self._type)

    @property
    def driver(self):
        if self.browser.front is not self:
            self.bring_to_front()
        return self.browser.driver

    def bring_to_front(self):
        self.browser.driver.switch_to.window(self.handle)
        self.browser.front = self

    def _press(self, keys):
        *held, key = (getattr(Keys, each.upper(), each) for each in keys.split("+"))
        actions = webdriver.ActionChains(self.driver)
        (actions.key_down(*held).send_keys(key).key_up(*held) if held else actions.send_keys(key)).perform()

    def _type(self, text):
        webdriver.ActionChains(self.driver).send_keys(text.replace("\n", Keys.ENTER)).perform()

    def goto(self, address):
        self.driver.get(address)

    def reload(self):
        self.driver.refresh()

    def go_back(self):
        self.driver.back()

    def go_forward(self):
        self.driver.forward()

    def evaluate(self, script):
        return self.driver.execute_script(f"const it = {script}; return typeof it === 'function' ? it() : it;")

    def set_viewport_size(self, size):
        self.driver.browsing_context.set_viewport(context=self.handle, viewport=size)

    @contextmanager
    def expect_download(self):
        started, before = SimpleNamespace(), set(self.browser.downloads.iterdir())
        yield started
        saved = until(lambda: [p for p in {*self.browser.downloads.iterdir()} - before if p.suffix != ".part"], "file")
        started.value = SimpleNamespace(suggested_filename=saved[0].name)

    def close(self):
        self.driver.close()
        self.browser.driver.switch_to.window(self.browser.driver.window_handles[0])
        self.browser.opened.remove(self)
        self.browser.front = None


class Firefox:
    def __init__(self, program, geckodriver, downloads):
        options = webdriver.FirefoxOptions()
        options.binary_location, options.enable_bidi = program, True
        options.arguments.extend(["-headless", "-width=800", "-height=500"])
        for name, value in (QUIET | {"browser.download.folderList": 2, "browser.download.dir": str(downloads)}).items():
            options.set_preference(name, value)
        self.driver = webdriver.Firefox(options, webdriver.FirefoxService(geckodriver))
        self.downloads, self.opened, self.front = Path(downloads), [], None
        self.faults = []
        # A report may load nothing, not even the icon that Firefox itself asks for.
        self.driver.script.add_javascript_error_handler(lambda e: "favicon.ico" in e.text or self.faults.append(e.text))

    pages = property(lambda self: list(self.opened))

    def new_page(self):
        if self.opened:
            self.driver.switch_to.new_window("tab")
        self.front = Page(self)
        self.opened.append(self.front)
        return self.front

    def close(self):
        self.driver.quit()
