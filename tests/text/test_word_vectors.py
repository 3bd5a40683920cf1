import pytest

from unseen.errors import UnseenError
from unseen.text.api import load_encoder

CLEAN = "apple 1 0 0\nfridge 0 1 0\n"


def embedded(path, text):
    path.write_bytes(text.encode())
    return load_encoder(f"words:{path}").embed(["Apple", "fridge", "sock"]).tolist()


@pytest.mark.parametrize("name", ["words.txt", "words.vec", "my words"])
@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        f"2 3\n{CLEAN}",
        f"2 3\n{CLEAN}".replace("\n", " \n"),
        f". . . 0.5 0.5 0.5\n{CLEAN}at home 1 1 1\n\u00a0 1 1 1\n1990 1 1 1\n",
        f"\ufeff{CLEAN}\n".replace("\n", "\r\n"),
        CLEAN.title(),
        f"APPLE 9 9 9\n{CLEAN}",
        CLEAN.replace(" ", "\t").strip(),
    ],
)
def test_a_file_gives_the_same_vectors_however_it_is_saved(tmp_path, name, text):
    assert embedded(tmp_path / name, text) == [[1, 0, 0], [0, 1, 0], [0, 0, 0]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("apple 1 nan 0\nfridge 0 1 0\n", "line 1 has a value that is not a finite number"),
        (f"{CLEAN}\nsock 1e99 0 0\n", "line 4 has a value that is not a finite number"),
        (f"{CLEAN}sock 0 1\n", "line 3 does not have 3 numbers"),
        (f"{CLEAN}sock 0 1 0 0\n", "line 3 does not have 3 numbers"),
        (f"5 3\n{CLEAN}", "promises 5 words, and it has 2"),
        ("", "it is empty"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(tmp_path, text, message):
    with pytest.raises(UnseenError, match=message):
        embedded(tmp_path / "words.txt", text)
