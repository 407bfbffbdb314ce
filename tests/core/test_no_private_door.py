"""The core names nothing that a plugin brings, but for examples in help texts and messages."""

import ast
from pathlib import Path

import insplearn
from insplearn.registry import installed

CORE = Path(insplearn.__file__).parent
KINDS = ("modality", "axis", "recipe", "model", "featurizer", "preprocessor", "selector")
# Plain words that the core uses for things of its own: a scale, an option, a role, a quantity.
WORDS = {"auto", "linear", "conditions", "compact", "baseline", "derivative"}
JSON_KEYS = {("validation/cross_validation.py", "pls"), ("validation/evaluation.py", "pls")}
LOOK_UPS = {"load_recipe", "build_part", "build_step", "find", "Recipe", "with_model", "featurize"}


def named_in(source):
    entries = [*installed().entries, *installed().rows]
    names = {e.component.name for e in entries if e.kind in KINDS and e.plugin != "insplearn"}

    def constants(tree):
        return {node.value for node in ast.walk(tree) if isinstance(node, ast.Constant)} & names

    found = constants(tree := ast.parse(source)) - WORDS
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and ast.unparse(node.func).split(".")[-1] in LOOK_UPS:
            found |= constants(node)
    return found


def test_the_search_sees_a_name():
    source = 'if m == "raman": load_recipe("compact"); scale = "linear"'
    assert named_in(source) == {"raman", "compact"}


def test_the_core_names_no_modality_axis_recipe_or_part_of_a_plugin():
    found = {
        (path.relative_to(CORE).as_posix(), name)
        for path in CORE.rglob("*.py")
        for name in named_in(path.read_text(encoding="utf-8"))
    }
    assert found - JSON_KEYS == set()
