from types import SimpleNamespace

import pytest

from insplearn import Component, InputError, hookimpl
from insplearn.registry.discovery import Registry, installed


def plugin_with(*components):
    return type("Plugin", (), {"insplearn_models": hookimpl(lambda self: list(components))})()


def test_every_built_in_plugin_and_part_loads():
    assert installed().faults == []
    assert all(entry.component.load() for entry in installed().entries)


def test_two_plugins_with_one_name_are_both_named():
    registry = Registry()
    for name in ("first", "second"):
        registry.add_plugin(plugin_with(Component("same", "math:sqrt", "")), name)
    with pytest.raises(InputError, match='"first" and "second"'):
        registry.find("model", "same")
    assert len(registry.faults) == 1


def test_a_broken_plugin_does_not_stop_those_after_it(monkeypatch):
    points = [
        SimpleNamespace(name="a-broken", load=lambda: 1 / 0),
        SimpleNamespace(name="b-wrong", load=lambda: plugin_with("not a description")),
        SimpleNamespace(name="c-sound", load=lambda: plugin_with(Component("m", "math:sqrt", ""))),
    ]
    monkeypatch.setattr("insplearn.registry.discovery.entry_points", lambda group: points)
    registry = Registry.from_entry_points()
    assert [fault.plugin for fault in registry.faults] == ["a-broken", "b-wrong"]
    assert registry.find("model", "M").plugin == "c-sound"


def test_a_missing_extra_gives_the_install_command():
    with pytest.raises(InputError, match=r'pip install "insplearn\[raman\]"'):
        Component("x", "no_such_package:X", "", extra="raman").load()
