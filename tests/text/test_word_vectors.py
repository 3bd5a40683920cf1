import pytest
from gensim.models import KeyedVectors

from unseen.errors import UnseenError
from unseen.text.api import load_encoder
from unseen.text.encoders import build_encoder
from unseen.text.lexicon import Lexicon
from unseen.text.play import View

CLEAN = "apple 1 0 0\nfridge 0 1 0\n"


def embedded(path, text):
    path.write_bytes(text.encode())
    return load_encoder(f"words:{path}").embed(["Apple", "fridge", "sock"]).tolist()


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        f"2 3\n{CLEAN}",
        f"2 3\n{CLEAN}".replace("\n", " \n"),
        f".\u00a0. 0.5 0.5 0.5\n{CLEAN}\u00a0 1 1 1\n1990 1 1 1\napple 9 9 9\n",
        f"\ufeff{CLEAN}\n".replace("\n", "\r\n"),
        CLEAN.title(),
        f"APPLE 9 9 9\n{CLEAN}",
        f"\ufeff2 3\n{CLEAN}".strip(),
    ],
)
def test_a_file_gives_the_same_vectors_however_it_is_saved(tmp_path, text):
    assert embedded(tmp_path / "my words", text) == [[1, 0, 0], [0, 1, 0], [0, 0, 0]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("apple 1 nan 0\nfridge 0 1 0\n", "'apple' has a value that is not finite"),
        (f"{CLEAN}sock 1e99 0 0\n", "'sock' has a value that is not finite"),
        (f"{CLEAN}sock 1\n", "line 3 does not have 3 numbers"),
        (f"{CLEAN}sock 0 1 0 0\n", "line 3 does not have 3 numbers"),
        (f"5 3\n{CLEAN}", "promises 5 words, and it has 2"),
        (f"1 3\n{CLEAN}", "promises 1 words, and it has 2"),
        (f"{CLEAN}\nsock 0 1 0\n", "line 3 does not have 3 numbers"),
        ("", "its first line has no vector"),
        (CLEAN.replace(" ", "\t"), "single spaces"),
        ("2 3\n/c/en/apple 1 0 0\n/c/en/hat 0 1 0\n", r"words\.txt matches no word .* '/c/en/apple'"),
        ('"apple" 1 0 0\n"hat" 0 1 0\n', "no quotation marks"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(tmp_path, text, message):
    with pytest.raises(UnseenError, match=message):
        embedded(tmp_path / "words.txt", text)


@pytest.mark.parametrize("name", ["words.vec", "words.txt.gz", "words.bin", "words.bin.gz"])
def test_what_gensim_writes_is_read(tmp_path, name):
    table = KeyedVectors(2)
    table.add_vectors(["apple", "hat"], [[1, 2], [3, 4]])
    table.save_word2vec_format(str(tmp_path / name), binary=".bin" in name)
    assert load_encoder(f"words:{tmp_path / name}").embed(["hat"]).tolist() == [[3, 4]]


def test_zeros_get_a_note_and_an_agent_does_not_train_on_them_alone(tmp_path, capsys, open_games):
    embedded(path := tmp_path / "words.txt", "apple_NOUN 1 0\nfridge_NOUN 0 1\n")
    assert f"{path} lacks 3 of these 3 words, such as 'apple'" in capsys.readouterr().err
    with pytest.raises(UnseenError, match="knows no word of the game"):
        Lexicon(build_encoder(f"words:{path}"), True, 2, [View(open_games("easy", [0])[0].reset())])
