"""The answers that need no rule, and the open tables: [configure], [replies] and [env]."""

from tfwizard.answers.model import SETTINGS
from tfwizard.answers.questions import RENAMED, VARIABLES
from tfwizard.answers.values import did_you_mean
from tfwizard.codes import Code
from tfwizard.decide.resolve.resolver import Resolver
from tfwizard.findings import Severity
from tfwizard.keys import table_key


def declared(resolver: Resolver) -> None:
    for key, setting in SETTINGS.items():
        if setting.applies == "always" or (setting.applies == "outside images" and not resolver.build.builds_image):
            resolver.suggest(key, None, setting.when_empty)


def suggest(resolver: Resolver) -> None:
    script = resolver.tree.script
    known = script.variables if script and script.present else None
    for name, value in resolver.asked.configure.items():
        key = table_key("configure", name)
        successors = [other for names in RENAMED if name in names for other in names if other in (known or ())]
        if known is None or name in known:
            resolver.suggest(key, value)
        elif successors and successors[0] not in resolver.asked.configure:
            resolver.asked = resolver.asked.put(key, None).put(table_key("configure", successors[0]), value)
            resolver.suggest(table_key("configure", successors[0]), value, f"This release's name for {name}")
            resolver.findings.append(Code.ANSWER_RENAMED.info(f"{name} is passed on as {successors[0]}.", key=key))
        else:
            resolver.asked = resolver.asked.put(key, None)
            hint = "" if name in VARIABLES else did_you_mean(name, known)
            message = f"{key} is left out: the configure script of {resolver.tree.name} does not read it{hint or '.'}"
            severity: Severity = "info" if name in VARIABLES and value is False else "warning"
            resolver.findings.append(Code.ANSWER_NOT_APPLICABLE.finding(severity, message, reset=key))
    for table in ("replies", "env"):
        for name in getattr(resolver.asked, table):
            resolver.suggest(table_key(table, name))
