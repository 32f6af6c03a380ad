from projects import LAB

import croissant_tasks as ct
from croissant_tasks.cards.resolver import Resolver
from croissant_tasks.contracts.pins import frozen_contract
from croissant_tasks.contracts.resolve import resolve


def draft(path):
    return resolve(ct.load_card(path), Resolver())


def test_a_contract_inherits_only_what_it_does_not_state(project):
    found = draft(project.contract(evaluator=project.evaluator | {"metric": "mcc"}))
    assert (found.evaluator.metric, found.data_scope.split) == ("mcc", "test")
    assert [field.name for field in found.output_fields] == ["id", "prediction"]


def test_a_draft_whose_task_is_not_found_has_only_its_own_parts(project):
    found = draft(project.contract(task=LAB + "elsewhere"))
    assert (found.task, found.evaluator, found.data_scope) == (None, None, None)
    assert (found.task_id, found.budget.cpus) == (LAB + "elsewhere", 1)


def test_freezing_copies_in_what_the_draft_inherits(project):
    frozen = frozen_contract(ct.load_card(project.path), Resolver())
    project.problem.unlink()
    assert (frozen.evaluator.truth_field, frozen.data_scope.count) == ("size", 4)
    assert resolve(frozen.card, Resolver()).evaluator == frozen.evaluator
