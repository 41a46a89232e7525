"""A headless Chromium that can reach nothing but loopback."""
import os
import shutil

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.common.utils import is_connectable

from support import wait_until

CHROMIUM_OPTIONS = (
    "--headless", "--disable-gpu", "--disable-dev-shm-usage", "--window-size=1280,900",
    "--no-first-run", "--disable-background-networking", "--disable-component-update",
    "--disable-sync", "--disable-quic", "--no-proxy-server", "--remote-debugging-pipe",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    *(["--no-sandbox"] if os.geteuid() == 0 else []))


class LoopbackService(Service):
    """Selenium says "localhost", which a bare root cannot resolve."""

    @property
    def service_url(self):
        return f"http://127.0.0.1:{self.port}"

    def is_connectable(self):
        return is_connectable(self.port, "127.0.0.1")


class Browser:
    def __init__(self, downloads):
        chromium, chromedriver = shutil.which("chromium"), shutil.which("chromedriver")
        assert chromium and chromedriver, "install chromium and chromium-driver"
        options = webdriver.ChromeOptions()
        options.binary_location = chromium
        for option in CHROMIUM_OPTIONS:
            options.add_argument(option)
        options.add_experimental_option("prefs", {"download.default_directory": str(downloads)})
        self.downloads = downloads
        self.driver = webdriver.Chrome(service=LoopbackService(chromedriver), options=options)

    def open(self, site, place=""):
        self.driver.get(f"http://anyone:{site.token}@{site.address.netloc}{site.address.path}"
                        f"/#/{place}")

    def texts(self, selector):
        """In one step, since the page may be drawn again between two."""
        return self.driver.execute_script(
            "return [...document.querySelectorAll(arguments[0])].map((each) => each.innerText)",
            selector)

    def await_text(self, selector, text):
        wait_until(lambda: any(text in each for each in self.texts(selector)))

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def tiles(self):
        return dict(tile.split("\n") for tile in self.texts(".tile"))

    def assert_no_markup_ran(self):
        assert self.texts("main img, main :not(.tile) > b") == []
        assert self.driver.title.endswith("covfarm")
