"""What a screen tells the application."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from textual.message import Message

from tfwizard.runs.run import Run

if TYPE_CHECKING:
    from tfwizard.workflow.asked import Asked

#: Whether to ask every question, go to Review, or go there and offer to change one answer.
Purpose = Literal["ask", "review", "change"]


@dataclass
class Saved(Message):
    """The command names this file once the screen is gone."""

    path: Path


@dataclass
class WatchRun(Message):
    run: Run
    #: Called when the user comes back from the build.
    on_return: Callable[[], Any] = lambda: None


@dataclass
class TurnedTo(Message):
    """The build screen has gone on to another run, which the command reports on once the screen is gone."""

    run: Run


@dataclass
class OpenAnswers(Message):
    asked: "Asked"
    purpose: Purpose
    on_return: Callable[[], Any] = lambda: None


@dataclass
class Failed(Message):
    """The command reports this once the screen is gone."""

    error: Exception
