"""The review page in a headless Chromium."""

import shutil

from selenium import webdriver

LAPTOP = "1440,1000"


def chromium() -> webdriver.Chrome:
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium") or ""
    for flag in (
        "headless",
        "no-sandbox",
        "disable-background-networking",
        f"window-size={LAPTOP}",
    ):
        options.add_argument(f"--{flag}")
    return webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver")))
