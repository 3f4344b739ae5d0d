"""A site goes through a new edition with a renamed, a split and a deleted code."""

import orjson
import typer
from typer.testing import CliRunner

from clinorm import Normalizer
from clinorm.cli.models import app
from clinorm.stream.decisions.log import DecisionLog
from clinorm.stream.decisions.overlay import Overlay, without_decisions
from clinorm.stream.registry import Registry
from clinorm_trainer.promote import retrain
from tests.clinorm.decisions.given import decision, undo

STAYING = "I10,hipertensión arterial\nR55,síncope\nR51,cefalea\n"
FILES = {
    "2025": f"code,term\n{STAYING}R05,tos\nM54.5,dolor lumbar\nB59,neumocistosis\n",
    "2026": f"code,term\n{STAYING}R05.9,tos\nM54.50,dolor lumbar común\nM54.51,dolor lumbar vertebrogénico\n",
    "history": "text,code\n"
    + "carraspera,R05\n" * 4
    + "riñonada de Fulano,M54.5\n" * 3
    + "pcp,B59\n" * 2
    + "tensión alta,I10\n" * 5
    + "tensión alta,M54.5\n",
    "changes": "old,new\nR05,R05.9\nM545,M54.50\nM545,M54.51\nB59,\n",
}
DECISIONS = [decision("perruna", "R05"), decision("ciática falsa", "M54.5"), decision("hongos", "B59")]


def test_no_history_row_or_decision_is_lost_unreported(tmp_path, monkeypatch, caplog):
    for name, text in FILES.items():
        (tmp_path / f"{name}.csv").write_text(text, "utf-8")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(retrain, "read_log", lambda *_: DecisionLog(DECISIONS))
    job = typer.Typer()
    job.command()(retrain.retrain)

    def run(command, *arguments):
        variables = {"CLINORM_MODELS": "models", "CLINORM_REDIS": None}
        result = CliRunner().invoke(command, arguments, env=variables, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    inputs = ["--history", "history.csv", "--language", "es", "--no-starter", "--thesaurus"]
    run(job, *inputs, "2025.csv")
    said = run(job, *inputs, "2026.csv", "--successors", "changes.csv") + caplog.text
    for report in (
        "4 of its rows follow a renamed code",
        "4 of its rows have a code that was split",
        "left out 2 rows with an unknown code",
        "1 follow a renamed code (R05)",
        "1 have a code that was split, and go to review among its successors (M54.5)",
        "1 have a retired code with no successor, and go to review (B59)",
        "0 history rows are new",
    ):
        assert report in said

    registry = Registry(tmp_path / "models")
    model = Normalizer.load(registry.fetch(registry.active()))
    texts = [
        "carraspera",
        "tensión alta",
        "riñonada de Fulano",
        "perruna",
        "ciática falsa",
        "hongos",
        "lumbar",
    ]
    results, own = model.normalize(texts), model.normalize(texts)
    Overlay(DecisionLog([*DECISIONS, decision("lumbar", "M54.5")])).apply(results, model)
    findings = [result["findings"][0] for result in results]
    assert [f["code"] or f["reason"] for f in findings] == [
        *("R05.9", "I10", "split_code"),
        *("R05.9", "split_code", "retired_code", "split_code"),
    ]
    for finding in (findings[2], findings[4], findings[6]):
        assert sorted(candidate["code"] for candidate in finding["candidates"]) == ["M54.50", "M54.51"]
    assert list(map(without_decisions, results)) == own

    [taught] = model.normalize(["perruna"])
    Overlay(DecisionLog([*DECISIONS, undo(DECISIONS[0])])).apply([taught], model)
    assert taught["findings"][0]["reason"] == "decision_undone"

    records = list(map(orjson.loads, run(app, "diff", "previous", "active", "--json").splitlines()))
    assert {r["code"]: (r["fate"], r["successors"]) for r in records if r["change"] == "retired"} == {
        "R05": ("renamed", ["R05.9"]),
        "M54.5": ("split", ["M54.50", "M54.51"]),
        "B59": ("deleted", []),
    }
    kinds = {record["text"]: record["change"] for record in records if "text" in record}
    assert [kinds[text] for text in ("carraspera", "riñonada de Fulano", "pcp")] == [
        "renamed",
        "split",
        "now_review",
    ]
    assert "M54.51" in run(app, "diff", "previous", "active")
