"""Gather the facts, decide, and try what can be tried. Nothing here changes anything."""

from dataclasses import replace

from tfwizard.checkout.tree import Tree
from tfwizard.decide.decision import Decision, decide
from tfwizard.facts.machine.facts import Machine
from tfwizard.findings import Finding, by_importance
from tfwizard.workflow import bundles, changes, patching, trying
from tfwizard.workflow.asked import Asked
from tfwizard.workflow.fetching import foresee, pinned_branch
from tfwizard.workflow.gather import gather_facts


def prepare(asked: Asked, tree: Tree, machine: Machine) -> Decision:
    """The decision, with what git has to say of the source. It is quick enough to run at every key."""
    decision = decide(gather_facts(asked.answers, tree, machine), asked.overridden)
    source = decision.build.answers.source
    findings = [
        *decision.findings,
        *(() if decision.draft else foresee(tree.path, source)),
        *pinned_branch(tree, source.ref),
        *patching.findings(tree, source.patches or ()),
    ]
    return replace(decision, findings=by_importance(findings))


def all_findings(decision: Decision) -> list[Finding]:
    """With those that take seconds."""
    decision = trying.with_trials(decision)
    own_changes = changes.findings(decision.build.tree, decision.build.answers.source.local_changes)
    return by_importance([*bundles.findings(decision), *decision.findings, *own_changes])
