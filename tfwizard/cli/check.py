"""`tfwizard check`."""

from collections import Counter

from tfwizard.cli.options import answer_options, command
from tfwizard.cli.output import print_findings, print_json, say
from tfwizard.errors import BlockedError
from tfwizard.findings import UNCHECKED, has_errors
from tfwizard.text import count


@command("check", "tfwizard check", "tfwizard check cuda-nvcc --source ~/src/tensorflow --json")
@answer_options(needs_file=False)
def check_command(file: str | None, source: str | None, settings: tuple[str, ...], as_json: bool) -> int:
    """Learn in seconds what would fail in hour three.

    With no FILE, this checks the answers that the wizard would suggest here. It exits 3 if there is an error.
    """
    from tfwizard.workflow.api import check
    from tfwizard.workflow.asked import parse_settings

    findings = check(file, source=source, settings=parse_settings(settings))
    skipped = [finding.message for finding in findings if finding.code == UNCHECKED]
    if as_json:
        print_json({"findings": findings, "ok": not has_errors(findings), "unchecked": skipped})
    else:
        print_findings(findings)
        totals = Counter(finding.severity for finding in findings)
        say(
            f"\n{count(totals['error'], 'error')}, {count(totals['warning'], 'warning')}, {len(skipped)} unchecked.",
            bold=True,
        )
    return BlockedError.exit_code if has_errors(findings) else 0
