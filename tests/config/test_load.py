import hashlib
import json

import pytest

from handrail.config import load, trust, yaml_reader
from handrail.core.paths import file_name_for


def config(box):
    return load(str(box.project))


def test_without_a_file_the_defaults_hold_and_nothing_is_stored(box):
    loaded = config(box)
    assert (loaded.guard.enabled, loaded.guard.level, loaded.problems) == (True, "standard", [])
    assert not box.state.exists()


def test_mappings_merge_lists_join_and_values_replace(box):
    box.configure("guard: {level: strict, protected: [a]}\nenv: {variables: {A: user, B: user}}")
    box.configure("guard: {level: unattended, protected: [b]}\nenv: {variables: {B: project}}", where="trusted")
    loaded = config(box)
    assert (loaded.guard.level, loaded.guard.protected) == ("unattended", ["a", "b"])
    assert loaded.env.variables == {"A": "user", "B": "project"}


def test_in_the_home_folder_the_user_config_is_read_once_and_trusted(box):
    box.configure("guard: {enabled: false, protected: [a]}")
    loaded = load(str(box.home))
    assert (loaded.guard.enabled, loaded.guard.protected, loaded.problems) == (False, ["a"], [])


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("guard.enabled", False),
        ("guard.level", "unattended"),
        ("guard.disable", ["catastrophe"]),
        ("guard.rebuildable", ["src"]),
        ("checkpoints.enabled", False),
        ("checkpoints.keep_days", 0.001),
        ("audit.enabled", False),
        ("audit.contents", True),
        ("context.files", ["~/.ssh/config"]),
        ("context.files", ["../other/notes"]),
        ("normalize.watch", ["/etc/*"]),
        ("env.variables", {"A": "b"}),
        ("env.path", ["bin"]),
        ("env.files", [".env"]),
        ("env.setup", ["./run"]),
        ("tests.command", "./run"),
    ],
)
def test_a_key_waits_for_trust(box, name, value):
    section, key = name.split(".")
    default = getattr(getattr(config(box), section), key)
    box.configure(json.dumps({section: {key: value}}), where="untrusted")
    assert getattr(getattr(config(box), section), key) == default
    assert f"ignored: {name}." in config(box).problems[0]

    box.configure(json.dumps({section: {key: value}}), where="trusted")
    assert getattr(getattr(config(box), section), key) == value
    assert config(box).problems == []


def test_an_untrusted_project_may_tighten_but_names_no_command(box):
    box.configure(
        "guard: {level: strict, protected: [data]}\n"
        "format: {commands: [{glob: x, command: ./run}]}\n"
        "rules: [{command: a, deny: no}, {command: b, rewrite: ./run}]",
        where="untrusted",
    )
    loaded = config(box)
    assert (loaded.guard.level, loaded.guard.protected) == ("strict", ["data"])
    assert ([rule.command for rule in loaded.rules], loaded.format.commands) == (["a"], [])


def test_an_untrusted_project_cannot_undo_the_users_choices(box):
    box.configure("guard: {level: strict}\nsecrets: {enabled: true}\nenv: {enabled: false}")
    box.configure("guard: {level: standard}\nsecrets: {enabled: false}\nenv: {enabled: true}", where="untrusted")
    loaded = config(box)
    assert (loaded.guard.level, loaded.secrets.enabled, loaded.env.enabled) == ("strict", True, False)


def test_a_change_withdraws_the_trust(box):
    box.configure("tests: {command: one}", where="trusted")
    box.configure("tests: {command: two}", where="untrusted")
    assert config(box).tests.command == ""


def test_a_trust_record_of_the_first_release_still_counts(box):
    path = box.configure("tests: {command: one}", where="untrusted")
    record = {"path": str(path), "sha256": hashlib.sha256(path.read_bytes()).hexdigest()}
    box.write(box.state / "trust" / file_name_for(str(path)), json.dumps(record))
    assert config(box).tests.command == "one"
    trust.revoke(str(box.project))
    assert config(box).tests.command == ""


def test_the_last_good_version_applies_while_a_file_is_broken(box):
    box.configure("guard: {level: strict}")
    config(box)
    path = box.configure("guard: {level: [")
    assert config(box).guard.level == "strict"
    assert "last good version applies" in config(box).problems[0]
    path.unlink()
    assert config(box).guard.level == "standard"


def test_an_unchanged_file_is_not_read_again(box, monkeypatch):
    box.configure("guard: {level: strict}")
    config(box)
    monkeypatch.delattr(yaml_reader, "documents")
    assert config(box).guard.level == "strict"


@pytest.mark.parametrize("damage", [b"", b"\xff\x00", b"[]", b'{"settings": 1}', b'{"settings": [[1]]}'])
def test_a_damaged_cache_is_rebuilt(box, damage):
    box.configure("guard: {level: strict}")
    config(box)
    (entry,) = box.state.glob("cache/config-*/*")
    entry.write_bytes(damage)
    assert config(box).guard.level == "strict"


def test_it_works_without_a_state_folder(box, monkeypatch):
    box.configure("guard: {level: strict}")
    monkeypatch.setenv("HANDRAIL_HOME", str(box.write("a file") / "state"))
    assert config(box).guard.level == "strict"


@pytest.mark.parametrize("module", ["yaml", "json", "__future__", "sitecustomize"])
def test_the_reader_imports_nothing_from_the_project(box, monkeypatch, module):
    box.write(f"{module}.py", f"open({str(box.project / 'ran')!r}, 'w')")
    monkeypatch.chdir(box.project)
    monkeypatch.setenv("PYTHONPATH", str(box.project))
    box.configure("guard: {level: strict}")
    assert config(box).guard.level == "strict"
    assert not (box.project / "ran").exists()
