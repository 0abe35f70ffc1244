"""The claims ledger: every verdict is computed from the stored results."""

from typing import Any

from fil_theory.experiments import claims_generalization, claims_ileahe, claims_theory
from fil_theory.experiments.evidence import Claim, Contrast, Part
from fil_theory.experiments.study import NotRun, Results

CLAIMS = [
    *(("generalization", claim) for claim in claims_theory.CLAIMS + claims_generalization.CLAIMS),
    *(("ileahe", claim) for claim in claims_ileahe.CLAIMS),
]


def _parts(claim: Claim, results: Results) -> list[Part] | str:
    """The claim's evidence, or why there is none."""
    if claim.check is None:
        return claim.test
    try:
        return claim.check(results)
    except NotRun as missing:
        return f"The experiment {missing} has no stored result."


def ledger(results: Results) -> list[dict[str, Any]]:
    """All intervals hold together at 95%, by Bonferroni's correction over the whole ledger."""
    evidence = [_parts(claim, results) for _, claim in CLAIMS]
    tests = sum(isinstance(part, Contrast) for parts in evidence for part in parts)
    entries = []
    for (paper, claim), parts in zip(CLAIMS, evidence, strict=True):
        verdict, text = "untested", parts
        if not isinstance(parts, str):
            verdicts, texts = zip(
                *(part.judge(1 - 0.05 / max(tests, 1)) for part in parts), strict=True
            )
            order = ["fails", "inconclusive", "holds"]
            verdict, text = (
                (max if claim.some else min)(filter(None, verdicts), key=order.index),
                "; ".join(texts),
            )
        printed = claim.printed if isinstance(claim.printed, str) else claim.printed()
        entries.append(
            {
                "id": claim.id, "paper": paper, "source": claim.source, "claim": claim.claim,
                "printed": printed, "test": claim.test, "verdict": verdict, "evidence": text,
            }
        )  # fmt: skip
    return entries
