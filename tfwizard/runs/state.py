"""The state of a run, worked out from its events."""

from dataclasses import dataclass, field
from typing import Any

from tfwizard.codes import Code
from tfwizard.findings import Finding, by_importance
from tfwizard.runs.events import Event
from tfwizard.steps import STEPS
from tfwizard.text import tilde


@dataclass
class StepState:
    #: waiting, running, done, skipped, or how the run ended in it.
    status: str = "waiting"
    began: float = 0
    seconds: float = 0


@dataclass
class PythonState:
    """The part of a run that is for one of several Pythons. The current one's is also in `RunState`."""

    steps: dict[str, StepState] = field(default_factory=dict)
    outputs: dict[str, Event] = field(default_factory=dict)
    built: list[str] = field(default_factory=list)
    proof: Event | None = None

    @property
    def outcome(self) -> str:
        """Return waiting, running, done, the proof's outcome, or the status with which the run stopped here."""
        statuses = [step.status for step in self.steps.values()]
        if unusual := [status for status in statuses if status not in _AT_REST]:
            return unusual[0]
        if not statuses or "waiting" in statuses:
            return "waiting"
        return self.proof["outcome"] if self.proof else "done"

    @property
    def summary(self) -> str:
        where = [f" in {name}" for name, step in self.steps.items() if step.status not in _AT_REST]
        return ", ".join([self.outcome + "".join(where), *(tilde(output["path"]) for output in self.outputs.values())])


@dataclass
class RunState:
    status: str = "interrupted"
    exit_code: int = 1
    title: str = ""
    began: float = 0
    updated: float = 0
    #: Where in the log the latest attempt begins, in bytes.
    log_start: int = 0
    steps: dict[str, StepState] = field(default_factory=dict)
    progress: Event | None = None
    question: Event | None = None
    retry: Event | None = None
    #: The number of jobs that the build fell back to.
    jobs: int | None = None
    findings: list[Finding] = field(default_factory=list)
    #: What ended the run, most important first.
    failure: list[Finding] = field(default_factory=list)
    outputs: dict[str, Event] = field(default_factory=dict)
    #: What has become of the outputs that are no longer as the run left them.
    lost: dict[str, str] = field(default_factory=dict)
    #: Bazel's count of actions by how they ran, such as {"remote cache hit": 3}.
    actions: dict[str, int] = field(default_factory=dict)
    #: The files that Bazel named as its results, from the checkout's root.
    built: list[str] = field(default_factory=list)
    proof: Event | None = None
    #: The build of another run that this one installed or proved.
    taken: Event | None = None
    #: What Bazel was last found to see of each answer.
    effective: list[dict[str, str]] | None = None
    #: Empty unless the run builds for several Pythons, and then `python` is the one that the fields above are of.
    pythons: dict[str, PythonState] = field(default_factory=dict)
    python: str = ""

    @property
    def step(self) -> str:
        """Return the step that is running, or in which the run stopped."""
        return next((name for name, step in self.steps.items() if step.status not in _AT_REST), "")

    @property
    def reached(self) -> str:
        """Return the last step that was completed."""
        return next((name for name, step in reversed(self.steps.items()) if step.status == "done"), "")

    def apply(self, event: Event) -> None:
        self.updated = event["time"]
        match event["event"]:
            case "started":
                self.status = "interrupted"
                self.exit_code = 1
                self.began = event["time"]
                self.log_start = event["log_offset"]
                self.progress = self.question = self.retry = None
                self.failure = []
                if self.step:
                    self.steps[self.step].status = "waiting"
            case "planned":
                self.title = event["title"]
                known = dict.fromkeys(event["steps"], None) | self.steps
                self.steps = {name: known[name] or StepState() for name in STEPS if name in known}
            case "python":
                self._turn_to(event)
            case "step":
                self._step(event)
            case "progress":
                self.progress = event
            case "finding":
                self.findings.append(Finding.from_json(event))
            case "question":
                self.question = event
            case "reply":
                self.question = None
            case "retry":
                self.retry = event
                self.jobs = event.get("jobs") or self.jobs
            case "output":
                self.outputs[event["kind"]] = event
            case "taken":
                self.taken = event
            case "outdated":
                self._start_over(event["versions"])
            case "actions":
                self.actions = event["counts"]
                self.built = event["files"]
            case "effective":
                self.effective = event["values"]
            case "proof":
                self.proof = event
            case "finished":
                self.exit_code = event["exit_code"]
                self.failure = by_importance(map(Finding.from_json, event["findings"]))
                self.end(event["status"])
        if self.python:
            self.pythons[self.python] = PythonState(self.steps, self.outputs, self.built, self.proof)

    def _turn_to(self, event: Event) -> None:
        for version in event["versions"]:
            self.pythons.setdefault(version, PythonState())
        if self.python:
            current = self.pythons[event["version"]]
            shared = {name: step for name, step in self.steps.items() if name in _SHARED}
            self.steps = shared | current.steps
            self.outputs = current.outputs
            self.built = current.built
            self.proof = current.proof
        self.python = event["version"]

    def _start_over(self, versions: list[str]) -> None:
        for version in versions:
            steps = self.pythons[version].steps
            fresh = PythonState({name: step if name in _SHARED else StepState() for name, step in steps.items()})
            self.pythons[version] = fresh
            if version == self.python:
                self.steps = fresh.steps
                self.outputs = fresh.outputs
                self.proof = None

    def _step(self, event: Event) -> None:
        step = self.steps.setdefault(event["step"], StepState())
        step.status = event["status"]
        if step.status == "running" and event["step"] == "install":
            self.proof = None
        self.progress = None
        if step.status == "running":
            step.began = event["time"]
            if event["step"] == "check":
                self.findings = [finding for finding in self.findings if finding.code in _ABOUT_FILES]
        else:
            step.seconds += event["time"] - step.began

    def end(self, status: str) -> None:
        self.status = status
        self.question = None
        for step in self.steps.values():
            if step.status == "running":
                step.status = status
                step.seconds += self.updated - step.began

    def to_json(self) -> dict[str, Any]:
        return {
            "status": self.status,
            "exit_code": None if self.status == "running" else self.exit_code,
            "title": self.title,
            "step": self.step,
            "reached": self.reached,
            "steps": [
                {"name": name, "status": step.status, "seconds": round(step.seconds, 1)}
                for name, step in self.steps.items()
            ],
            "actions": self.actions,
            "outputs": {kind: output["path"] for kind, output in self.outputs.items()},
            "lost": self.lost,
            "outcome": self.proof["outcome"] if self.proof else None,
            "findings": [finding.to_json() for finding in self.failure],
            "pythons": [
                {
                    "version": version,
                    "outcome": python.outcome,
                    "outputs": {kind: output["path"] for kind, output in python.outputs.items()},
                }
                for version, python in self.pythons.items()
            ],
        }


_SHARED = ("source", "check")
_AT_REST = ("waiting", "done", "skipped")
#: A new check does not make these untrue.
_ABOUT_FILES = (
    Code.FILE_COPY_KEPT,
    Code.FILE_NOT_RESTORED,
    Code.BACKUP_DAMAGED,
    Code.CHECKOUT_SWITCHED,
    Code.COMMIT_KEPT,
)
