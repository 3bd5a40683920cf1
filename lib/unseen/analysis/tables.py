"""Result tables: tidy CSV files, each row marked with its profile and the format's version."""

from pathlib import Path

import pandas as pd

from unseen.errors import UnseenError
from unseen.files import write_text

VERSION = 1


def write_csv(path: Path, table: pd.DataFrame) -> None:
    rounded = table.round(4)
    numbers = rounded.select_dtypes("float").columns
    rounded[numbers] += 0.0  # No "-0.0".
    write_text(path, rounded.to_csv(index=False, lineterminator="\n"))


def write_table(path: Path, table: pd.DataFrame, profile: str) -> None:
    write_csv(path, table.assign(profile=profile, format_version=VERSION))


def read_table(path: Path) -> pd.DataFrame:
    try:
        table = pd.read_csv(path)
    except FileNotFoundError:
        raise UnseenError(f"{path} does not exist yet. Run `dvc repro`.") from None
    except ValueError as error:
        raise UnseenError(f"{path} is damaged ({error}). Run `dvc repro`.") from None
    if "format_version" not in table or set(table["format_version"]) != {VERSION}:
        raise UnseenError(
            f"{path} is not a whole result table of format version {VERSION}. Run `dvc repro`, or upgrade unseen."
        )
    return table.drop(columns="format_version")
