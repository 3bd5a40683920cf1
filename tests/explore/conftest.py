import contextlib
import shutil

import pytest


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    if not (program := next(filter(None, map(shutil.which, ("chromium-headless-shell", "chromium"))), None)):
        pytest.skip("needs Chromium on the path")
    with sync_playwright() as driver, contextlib.closing(driver.chromium.launch(executable_path=program)) as launched:
        yield launched
