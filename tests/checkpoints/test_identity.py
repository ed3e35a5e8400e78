"""Whatever the state and whatever destroys it: checkpoint, destroy, undo changes nothing."""

import os
import shutil
import tempfile
from unittest import mock

from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from tests.support.sandbox import Sandbox
from tests.support.undo import checkpoint, files_in, picture, undo

# Few names, so that the layers meet, and one's file is another's folder.
PATHS = st.lists(st.sampled_from(["a", "b c", "-é\n*"]), min_size=1, max_size=2).map("/".join)
FILES = st.tuples(st.sampled_from([0o644, 0o755]), st.binary(max_size=6) | st.just(b"a\r\nb\n"))
LINKS = st.sampled_from(["nowhere", "/no/where"])
LAYERS = st.dictionaries(PATHS, st.none() | FILES | LINKS, max_size=4)
EXAMPLES = int(os.environ.get("UNDO_EXAMPLES", 25))


def lay(root, layer):
    """Make each path a file or a link, or with None nothing, whatever is in the way."""
    for name, content in layer.items():
        path = root / name
        for each in (path.parent, path):
            if each.is_symlink() or each.is_file():
                each.unlink()
        shutil.rmtree(path, ignore_errors=True)
        if content is not None:
            path.parent.mkdir(exist_ok=True)
            if isinstance(content, str):
                path.symlink_to(content)
            else:
                path.write_bytes(content[1])
                path.chmod(content[0])


def destroy(box, how):
    if how == "delete":
        lay(box.project, dict.fromkeys(set(os.listdir(box.project)) - {".git"}))
    elif how == "git rm":
        box.git("read-tree", "--empty")
        box.git("clean", "-fdq")
    else:
        box.git("reset", "--hard", how)
        box.git("clean", "-fdq")


# Shrinking takes minutes at this cost for each example, and they are small already.
@settings(max_examples=EXAMPLES, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
@given(st.tuples(LAYERS, LAYERS), LAYERS, LAYERS, st.sampled_from(["HEAD", "HEAD~", "delete", "git rm"]))
def test_checkpoint_then_undo_is_the_identity(commits, staged, unstaged, how):
    with tempfile.TemporaryDirectory() as root, mock.patch.dict(os.environ, (box := Sandbox(root)).env):
        for number, layer in enumerate(commits):
            lay(box.project, layer)
            box.commit(message=str(number))
        committed = files_in(box.project)
        lay(box.project, staged)
        box.git("add", "-A")
        lay(box.project, unstaged)

        before = picture(box.project)
        lost = [name for name, state in before["files"].items() if state != committed.get(name)]
        lost += box.git("ls-files", "-z", "--others", "--modified").split("\0")[:-1]
        saved = checkpoint(box, lost, staged=["."], touched=["."], refs=["refs/heads/main"] * (how == "HEAD~"))
        destroy(box, how)
        after = picture(box.project)

        undo(box, saved.id)
        assert picture(box.project) == before
        if after != before:
            undo(box, saved.id + 1)
            assert picture(box.project) == after
