"""`unseen report`."""

from unseen.config.workspace import Workspace
from unseen.report.site import build_site


def report() -> None:
    print(f"Report: {build_site(Workspace.open())}")
