"""Which answers are on which page. The resolver decides which of them apply."""

from typing import Any, get_args

from tfwizard.answers.model import SETTINGS
from tfwizard.answers.setting import Page, Setting
from tfwizard.decide.resolve.resolver import Resolution

#: The whole of [env] is one question.
ENV = "env"
QUESTIONS: dict[Any, Setting] = {
    **SETTINGS,
    ENV: Setting(
        "Environment",
        "Variables for configure, the build and the proof, as NAME=value with spaces between them. "
        "Write ${NAME} for a secret, and it is read from your shell.",
        page="Build",
        advanced=True,
        when_empty='NAME=value OTHER="two words". They are set for configure, the build and the proof',
    ),
}
PAGES: dict[str, list[Any]] = {
    page: [key for key, setting in QUESTIONS.items() if setting.page == page] for page in get_args(Page)
}
FIRST = next(iter(PAGES))
REVIEW = "Review"
#: A downloaded library is chosen by its version, and an installed one by its folder.
_WHEN_CHOSEN = frozenset({"cuda.path", "cuda.version", "cuda.cudnn_path", "cuda.cudnn_version"})


def question_of(key: str) -> str:
    return ENV if key.startswith("env.") else key


def page_of(key: str) -> str | None:
    setting = QUESTIONS.get(question_of(key))
    return setting.page if setting else None


def applies(key: str, resolution: Resolution) -> bool:
    origin = resolution.origins.get(key)
    return key == ENV or (origin is not None and not (key == "source.project" and len(origin.options) == 1))


def is_chosen(key: str, resolution: Resolution) -> bool:
    """Say whether the user gave this answer."""
    origins = (origin for name, origin in resolution.origins.items() if question_of(name) == key)
    return any(origin.source in ("file", "command line") for origin in origins)


def is_tucked_away(key: Any, resolution: Resolution) -> bool:
    if is_chosen(key, resolution):
        return False
    if key in _WHEN_CHOSEN:
        return resolution.answers.get(key) is None or not resolution.origins[key].options
    return QUESTIONS[key].advanced or (key == "bazel.workarounds" and not resolution.answers.get(key))


def value_of(key: Any, resolution: Resolution) -> Any:
    if key != ENV:
        return resolution.answers.get(key)
    variables = resolution.answers.env.items()
    return tuple(f"{name}={value}" for name, value in variables if f"env.{name}" in resolution.origins) or None
