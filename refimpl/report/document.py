"""A run as a JSON document. docs/reports.md describes the fields."""

from typing import Any

from refimpl import __version__
from refimpl.contract.wire import encode, encode_problem
from refimpl.judge.findings import Finding
from refimpl.judge.run import Run
from refimpl.judge.session import Result
from refimpl.judge.verdict import Status
from refimpl.report import text

SCHEMA = 1


def document(run: Run) -> dict[str, Any]:
    session, target = run.session, run.session.target
    return {
        "schema": SCHEMA,
        "refimpl": __version__,
        "target": target.name,
        "target_version": target.version or None,
        "conventions": target.declared,
        "profile": session.profile,
        "seed": session.seed,
        "strict": run.strict,
        "exit_code": run.exit_code,
        "counts": {status.value: run.counts[status] for status in Status},
        "findings": [_finding(finding) for finding in run.findings],
        "checks": [_check(result, run.findings) for result in run.results],
    }


def _check(result: Result, findings: list[Finding]) -> dict[str, Any]:
    return {
        "id": result.check.id,
        "kind": result.check.kind.value,
        "status": result.status.value,
        "examples": result.examples,
        "inconclusive": result.counts[Status.INCONCLUSIVE],
        "allowance_used": result.worst_share,
        "findings": [k for k, finding in enumerate(findings) if result.check in finding.checks],
    }


def _finding(finding: Finding) -> dict[str, Any]:
    breach, problem = finding.example.breach, finding.problem
    discrepancy = breach.discrepancy
    return {
        "status": finding.status.value,
        "cause": {"mechanism": finding.cause.mechanism.value, "subject": finding.cause.subject},
        "checks": [check.id for check in finding.checks],
        "message": text.explanation(finding),
        "declaration": text.declaration(finding),
        "counterexample": {
            "model": problem.model,
            "rows": problem.n_rows,
            "args": encode_problem(problem),
            "what": text.entry_label(breach),
            "got": encode(discrepancy.got),
            "expected": encode(discrepancy.expected),
            "allowed": encode(discrepancy.allowed),
            "warnings": breach.culprit.warnings,
        },
    }
