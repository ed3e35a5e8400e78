"""Lays each config file over those before it, as far as it is trusted."""

from __future__ import annotations

from handrail.config import layers, trust
from handrail.config.keys import Key, user_only
from handrail.config.layers import Layer, Setting
from handrail.config.schema import Config
from handrail.core.annotations import Any
from handrail.core.events import Json
from handrail.core.paths import anchored

TYPE_CHECKING = False
if TYPE_CHECKING:  # that module imports this one
    from handrail.config import ConfigFile


class Review:
    """What became of one file. `privileged` are its settings that need trust, and `withheld` those that lack it."""

    def __init__(self, file: ConfigFile, layer: Layer, inherited: Json) -> None:
        self.file = file
        self.layer = layer
        self.privileged: list[Setting] = []
        self.withheld: list[Setting] = []
        self.refused: list[Setting] = []  # only the user's own config may set these
        self.is_approved = False  # whether the user has run `handrail trust` on some version of it
        if file.scope == "user":
            return
        for setting in layer.settings:
            if _key(setting).untrusted is user_only:
                self.refused.append(setting)
            elif _needs_trust(setting, inherited):
                self.privileged.append(setting)
        approved = trust.approved(file, layer.digest, self.privileged)
        self.is_approved = approved is not None
        unapproved = [setting for setting in self.privileged if setting.fingerprint not in (approved or ())]
        if unapproved and not (file.scope == "local" and trust.is_users_own(file.path)):
            self.withheld = unapproved

    @property
    def withheld_keys(self) -> str:
        return ", ".join(dict.fromkeys(setting.name for setting in self.withheld))

    @property
    def problems(self) -> list[str]:
        refusals = [f"{self.file.path}: `{each.name}` is ignored outside your user config." for each in self.refused]
        if not self.withheld:
            return self.layer.problems + refusals
        from handrail.core.advice import cli_command

        if self.is_approved:
            cause = "has changed since you trusted it, so the new values of these are ignored"
        elif self.file.scope == "local":
            cause = "may have come with the project and is not trusted, so these are ignored"
        else:
            cause = "is not trusted, so these are ignored"
        cure = f"Read the file, then run `{cli_command('trust')}` in {self.file.folder}."
        return [*self.layer.problems, *refusals, f"{self.file.path} {cause}: {self.withheld_keys}. {cure}"]


def merge(
    found: list[ConfigFile], project: str, *, fresh: bool = False, assume_trust: bool = False
) -> tuple[Config, list[Review]]:
    """With `assume_trust`, each file is reviewed as it will be once those before it are approved."""
    values: Json = {}
    reviews: list[Review] = []
    for file in found:
        layer = layers.load(file.path, fresh)
        is_copy = any(seen.file.main_path == file.main_path and seen.layer.digest == layer.digest for seen in reviews)
        if is_copy and not layer.problems:  # a local config that was copied into a worktree
            continue
        review = Review(file, layer, values)
        reviews.append(review)
        ignored = set(review.refused if assume_trust else review.refused + review.withheld)
        for setting in layer.settings:
            if setting not in ignored:
                value = setting.value if file.folder == project else _anchor(setting.value, file.folder)
                layers.put(values, setting.keys, value)
    config = Config(values, [problem for review in reviews for problem in review.problems])
    config.lacks_reader = any(review.layer.lacks_reader for review in reviews)
    config.is_trusted = any(each.is_approved for each in reviews) and not any(each.withheld for each in reviews)
    return config, reviews


def _key(setting: Setting) -> Key:
    key = Config.declared()[setting.keys[0]]
    return key.section.declared()[setting.keys[1]] if key.section and len(setting.keys) > 1 else key


def _needs_trust(setting: Setting, inherited: Json) -> bool:
    key = _key(setting)
    if isinstance(setting.value, list):
        return not key.untrusted(setting.value[0], None)
    section, name = setting.keys[:2]
    return not key.untrusted(setting.value, inherited.get(section, {}).get(name, key.default))


def _anchor(value: Any, folder: str) -> Any:
    """The value with each text in it marked as relative to `folder`."""
    if isinstance(value, dict):
        return {name: _anchor(item, folder) for name, item in value.items()}
    if isinstance(value, list):
        return [_anchor(item, folder) for item in value]
    return anchored(value, folder) if isinstance(value, str) else value
