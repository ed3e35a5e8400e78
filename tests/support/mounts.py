"""Command prefixes under which one folder lies on a poor file system."""

from tests.support import require


def _jail(box):
    writable = box.home.parent
    return [require("bwrap"), "--unshare-all", "--ro-bind", "/", "/", "--dev", "/dev", "--bind", writable, writable]


def small_disk(box, path):
    """`path` is an empty file system of 256 KiB."""
    path.mkdir(parents=True, exist_ok=True)
    return [*_jail(box), "--size", str(256 << 10), "--tmpfs", path]


def read_only(box, path):
    return [*_jail(box), "--ro-bind", path, path]
