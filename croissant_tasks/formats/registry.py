"""Maps format names to modules. Each has `read`, file name `PATTERNS`, and maybe `write`."""

from importlib import import_module
from types import ModuleType

from ..errors import CroissantTasksError

_MODULES = {
    "hf-model-index": "huggingface.model_index",
    "hf-eval-results": "huggingface.eval_results",
    "hf-eval-yaml": "huggingface.eval_yaml",
    "lm-eval-results": "lm_eval.results",
    "lm-eval-task": "lm_eval.task",
    "mteb": "mteb",
    "every-eval-ever": "every_eval_ever",
    "inspect-log": "inspect_ai.results",
    "openml-task": "openml",
    "pwc": "papers_with_code",
    "reproboundary": "reproboundary",
    "csv": "csv.table",
}
READ = tuple(_MODULES)
WRITTEN = ("hf-model-index", "hf-eval-results", "mteb", "every-eval-ever", "csv")
# The formats that are written as a folder of files.
FOLDERS = ("mteb", "every-eval-ever")


def module(name: str) -> ModuleType:
    if name not in READ:
        raise CroissantTasksError(f'There is no format "{name}". Use one of {", ".join(READ)}.')
    return import_module(f".{_MODULES[name]}", __package__)
