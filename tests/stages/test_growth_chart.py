"""The summary's chart of attacks."""

from types import SimpleNamespace

from undertow.scenario.spec import Tolerances
from undertow.stages.growth_chart import growth_chart
from undertow.stats.estimate import Estimate


def test_the_strongest_attack_is_shown_although_its_group_also_had_the_weakest():
    sizes = [("A", 0.0), ("B", 0.1), ("C", 0.2), ("D", 0.3), ("E", 0.4), ("A", 0.9)]
    attacks = [
        SimpleNamespace(target=group, other="R", growth=Estimate(size, size, size))
        for group, size in sizes
    ]
    rows = growth_chart(attacks, Tolerances()).series["Growth"]
    assert [(name[0], growth.value) for name, growth in rows.items()] == sizes[2:]
