"""The one plan that every engine follows: get the data, run the stages, score."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from ..cards.model.contract import Contract, Implementation, Stage
from ..errors import InputError

if TYPE_CHECKING:
    import networkx as nx

_TABLES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet")


@dataclass(frozen=True)
class Plan:
    stages: tuple[Stage, ...]
    # The delivered file that is scored.
    predictions: str

    def graph(self) -> nx.DiGraph[str]:
        """Steps as nodes, with the files that pass between them on the edges."""
        import networkx as nx

        graph: nx.DiGraph[str] = nx.DiGraph()
        graph.add_node("data", label="data")
        makers = {file: f"stage {stage.name}" for stage in self.stages for file in stage.delivers}
        for stage in self.stages:
            graph.add_node(f"stage {stage.name}", label=stage.name)
            graph.add_edge("data", f"stage {stage.name}", files=[])
        graph.add_node("score", label="score")
        wants = [(f"stage {s.name}", file) for s in self.stages for file in s.needs]
        for step, file in [*wants, ("score", self.predictions)]:
            if not graph.has_edge(makers[file], step):
                graph.add_edge(makers[file], step, files=[])
            graph.edges[makers[file], step]["files"].append(file)
        graph.add_edge("data", "score", files=["truth"])
        return graph


def plan(
    contract: Contract, implementation: Implementation | None = None, stages: tuple[Stage, ...] = ()
) -> Plan:
    """The contract's stages, with the commands of another solution if one is given.

    A stage that names no needs gets what the stage before it delivers.
    """
    commands = {
        stage.name: stage.command for stage in (stages if implementation else contract.stages)
    }
    if strangers := sorted(commands.keys() - {stage.name for stage in contract.stages}):
        known = ", ".join(f'"{stage.name}"' for stage in contract.stages)
        raise InputError(
            f'The solution has a stage "{strangers[0]}", and the contract has {known}.'
        )
    code = implementation or contract.implementation
    planned: list[Stage] = []
    for stage in contract.stages:
        needs = stage.needs or (planned[-1].delivers if planned else ())
        command = commands.get(stage.name) or (code.command if code else ())
        planned.append(replace(stage, needs=needs, command=command))
    return Plan(tuple(planned), _predictions(contract))


def _predictions(contract: Contract) -> str:
    delivered = [stage.delivers for stage in contract.stages if stage.delivers]
    named = contract.evaluator.predictions if contract.evaluator else None
    if named and any(named in files for files in delivered):
        return named
    tables = [
        file for file in (delivered[-1] if delivered else ()) if file.lower().endswith(_TABLES)
    ]
    likely = [file for file in tables if "pred" in file.lower()] if len(tables) > 1 else tables
    if named or len(likely) != 1:
        raise InputError(
            f'{contract.id}: it is not clear which file is scored. Have a stage "delivers" a CSV, '
            "TSV, JSON, JSON Lines or Parquet file, and name it under the evaluator's "
            '"predictions".'
        )
    return likely[0]
