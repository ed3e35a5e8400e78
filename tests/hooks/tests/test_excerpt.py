import pytest

from handrail.hooks.tests.excerpt import excerpt
from handrail.host.claude_code import MAX_TEXT

PASSES = "".join(f"ok  example.com/pkg{number}\n" for number in range(2000))


def test_colours_progress_bars_and_controls_are_gone(box):
    assert excerpt("10%\r90%\rdone\r\n\n\x1b[31;1mFAIL\x1b[0m\ta\0\n", str(box.project)) == "done\nFAIL    a\\x00"


@pytest.mark.parametrize(
    "failure", ["--- FAIL: TestSum", "not ok 3 - sums", "E   assert 1 == 2", "  ● sums", "error[E0308]: mismatch"]
)
def test_an_early_failure_is_shown_before_the_end(box, failure):
    lines = excerpt(f"{PASSES}{failure}\n    want 3\n{PASSES}1 failed\n", str(box.project)).split("\n")
    assert lines[:3] == ["[2,000 lines left out]", failure, "    want 3"]
    assert lines[-1] == "1 failed"


@pytest.mark.parametrize("output", ["x" * 100_000, "FAIL\n" * 20_000, "FAIL\na\nb\nc\nd\n" * 5_000], ids=len)
def test_the_end_always_fits_in_an_answer(box, output):
    shown = excerpt(f"{output}\nthe end", str(box.project))
    assert shown.endswith("the end")
    assert len(shown) < MAX_TEXT - 500
