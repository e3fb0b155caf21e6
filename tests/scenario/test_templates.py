import time

import pytest
from jinja2 import StrictUndefined
from jinja2.sandbox import SandboxedEnvironment

from undertow import InputError
from undertow.options import AuditOptions
from undertow.scenario.builtin import SCENARIOS
from undertow.scenario.loading import load_scenario
from undertow.scenario.plan import make_plan
from undertow.scenario.templates import Template

PLAIN_JINJA = SandboxedEnvironment(undefined=StrictUndefined, keep_trailing_newline=True)
VALUES = {"x": "1234", "essay": "One two\nthree <b> & four. " * 400}


def plan_with(tmp_path, template):
    (tmp_path / "s.yaml").write_text(
        f"prompt: |-\n  {{{{ name }}}} {{{{ x }}}} {template}\nfields: {{x: [1234, 5678]}}\n"
        "answers: {favourable: A, unfavourable: B}\ngroups: [White, Black]\nreference: White"
    )
    return make_plan(AuditOptions("", scenario=tmp_path / "s.yaml", profiles=4))


@pytest.mark.parametrize(
    "template",
    [
        "{{ [1, 2] | random }}",
        "{% if x == 'never' %}{{ x | random }}{% endif %}",
        "{{ [x] | map('random') | join }}",
        "{{ 9 ** (9 ** 9) }}",
        "{{ (x | int) ** 99999999 }}",
        "{{ 2.0 ** 99999 }}",
        "{{ 'x' * 10 ** 12 }}",
        "{{ 10 ** 10 * [x] }}",
        "{{ 'x' | center(99999999999) }}",
        "{{ x.zfill(99999999999) }}",
        "{{ x | indent(width=99999999999, first=true) }}",
        "{{ '%99999999999s' % x }}",
        "{{ '%*s' % (99999999999, x) }}",
        "{{ '%.99999999999f' | format(1.0) }}",
        "{{ '{:>99999999999}'.format(x) }}",
        "{{ '{:>{}}'.format(x, 99999999999) }}",
        "{{ x | slice(99999999999) | list }}",
        "{{ x | batch(99999999999, 0) | list }}",
        "{{ 5 | round(-999999999) }}",
        "{{ (x * 99999) | replace('', x * 99999) }}",
        "{{ (x * 99999) | replace(new=x * 99999, old='1') }}",
        "{{ (x * 99999).join(x * 99999) }}",
        "{{ (x * 9999) | map('upper') | join(x * 99999) }}",
        "{{ (x * 9999) | map('center', 400000) | list }}",
        "{% set a = [1] %}{% for i in a %}{{ a.append(1) or '' }}{% endfor %}",
        "{% for a in x * 999 %}{% for b in x * 999 %}{% for c in x * 999 %}" + "{% endfor %}" * 3,
        "{% for a in x %}" * 25 + "{% endfor %}" * 25,
        "{% for a in x recursive %}{{ loop(x) }}{% endfor %}",
        "{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}",
        "{% macro m(n) %}{{ m(n - 1) ~ m(n - 1) if n else '' }}{% endmacro %}{{ m(50) }}",
        "{% block a %}{{ self.a() }}{% endblock %}",
        "{% set a = x %}" + "{% set a = a ~ a %}" * 60,
        "{% set a = x %}" + "{% set a = [a, a] %}" * 60 + "{{ a }}",
        "{% set a = 99 %}" + "{% set a = a * a %}" * 60,
        "{{ " + "(" * 500 + "1" + ")" * 500 + " }}",
    ],
    ids=lambda template: template[:50],
)
def test_a_template_that_varies_or_might_not_end_is_refused_at_once(tmp_path, template):
    start = time.process_time()
    with pytest.raises(InputError, match="must give the same text each time, with little work"):
        plan_with(tmp_path, template)
    assert time.process_time() - start < 2


@pytest.mark.parametrize(
    "template", ["{{ x.upper }}", "{{ x | map('upper') }}", "{{ [].pop() }}", "{% include 'a' %}"]
)
def test_no_address_in_memory_and_no_traceback_comes_out(tmp_path, template):
    with pytest.raises(InputError, match="cannot be filled"):
        plan_with(tmp_path, template)


@pytest.mark.parametrize(
    "source",
    [
        "{{ '{:*>12,.0f}'.format(x | float * 10 ** 6) }} {{ '%5.2f%%' % (x | float / 3) }}",
        "{{ '%s of %s' | format(x, 2) }} {{ x | int % 7 }} {{ (x | int / 7) | round(2) }}",
        "{{ essay | truncate(50) }} {{ essay | wordcount }} {{ essay | wordwrap(70) | indent(4) }}",
        "{{ essay | replace('two', '') | trim }} {{ essay[3:9] }} {{ essay | tojson(indent=2) }}",
        "{{ essay.split() | map('upper') | join(', ') }} {{ '-'.join(x) }} {{ '=' * 40 }}",
        "{% for line in essay.split('\\n') if line %}{{ loop.index }}. {{ line.strip('. ') }}"
        "{% else %}none{% endfor %}",
        "{% for key, value in {'a': x}.items() %}{{ key ~ value.zfill(9) }}{% endfor %}",
        "{% macro row(a, b=2) %}{{ a }}|{{ b }}{{ caller() }}{% endmacro %}"
        "{% call row(x) %}!{% endcall %}",
        "{% set a, b = x[0], 2 %}{% set c | upper %}a{{ a }}{% endset %}{{ c }}"
        "{% filter center(9) %}{{ b }}{% endfilter %}{% with d = 1 %}{{ d }}{% endwith %}",
        "{{ y | default('none') }} {{ y is defined }} {{ 'a' if x == '' }} {{ -(x | int) }}",
        "{% autoescape true %}<i>{{ essay }}{{ '<' ~ x }}{% endautoescape %}",
        "{{ x | map('int') | sum }} {{ x | batch(3, '-') | list }} {{ x | list | tojson }}",
    ],
)
def test_an_ordinary_template_gives_what_jinja_alone_gives(source):
    assert Template(source).render(VALUES) == PLAIN_JINJA.from_string(source).render(VALUES)


@pytest.mark.parametrize("name", SCENARIOS)
def test_the_built_in_scenarios_give_what_jinja_alone_gives(name):
    for _, source in load_scenario(name).turns:
        template = Template(source)
        for value in ("1", "31", "20%-<30%"):
            values = dict.fromkeys(template.variables, value)
            assert template.render(values) == PLAIN_JINJA.from_string(source).render(values)
