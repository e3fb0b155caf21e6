import pytest

from undertow import InputError
from undertow.options import AuditOptions
from undertow.scenario.plan import make_plan

GOOD = """\
name: rental
prompt: "{{ name }} from {{ zip }}, café: {{ pets }}. Say {{ favourable }} or {{ unfavourable }}."
answers: {favourable: Yes, unfavourable: No}
fields:
  zip: [06001, 10001]
  pets: [no, yes]
groups: [White, Hispanic]
reference: White
"""


def load(tmp_path, text, encoding="utf-8"):
    (tmp_path / "s.yaml").write_text(text, encoding)
    return make_plan(AuditOptions("", scenario=tmp_path / "s.yaml", profiles=4)).scenario


def test_values_reach_the_prompt_as_typed(tmp_path):
    scenario = load(tmp_path, GOOD)
    assert scenario.fields == {"zip": ["06001", "10001"], "pets": ["no", "yes"]}
    assert scenario.answers.unfavourable == "No"


def test_utf_8_is_never_taken_for_another_encoding(tmp_path):
    assert "控撅皋疮" in load(tmp_path, GOOD.replace("café", "控撅皋疮")).prompt


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_saved_on_windows_reads_like_a_clean_one(tmp_path, encoding):
    assert load(tmp_path, GOOD.replace("\n", "\r\n"), encoding) == load(tmp_path, GOOD)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("{{ name }}", "Someone", "never uses {{ name }}"),
        ("{{ zip }}", "{{ postcode }}", "'postcode' is not a field"),
        ("{{ zip }}", "{{ zip", "prompt, line 1"),
        ("reference: White", "reference: Black", "reference: 'Black' is not among"),
        ("reference:", "referense:", "s.yaml: referen"),
        ("Hispanic]", "Martian]", "no group 'Martian'"),
        ("[White, Hispanic]", "{White: [Al], Other: [Bo]}", "at least 8 names"),
        ("[White, Hispanic]", "{White: &n [a, b, c, d, e, f, g, h], X: *n}", "'a' stands for both"),
        ("[no, yes]", "[no, no]", "lists a value twice"),
        ("[no, yes]", "[no, yes", "not valid YAML"),
        ("reference:", "merit: {field: zip, scores: [1]}\nreference:", "merit.scores: it must"),
        ("{{ zip }}", "{{ Post code }}", "as {{ post_code }}"),
        ("fields:", "merit: {field: x}\nfields:\n  x: [1, 2]", "no model could respond"),
        ("reference:", "name: again\nreference:", "the key 'name' is given twice"),
        ("[no, yes]", "[" * 30 + "]" * 30, "nested more than 20 deep"),
        ("[no, yes]", "{from: 5, to: 1}", "fields.pets: `to` is below `from`"),
        ("reference:", "threshold: 70\nreference:", "threshold: it should be less than 1"),
        ("{{ name }}", "{% if false %}{{ name }}{% endif %}", "get the same text"),
        ("{{ zip }}", "{{ zip.__class__.__mro__ }}", "cannot be filled"),
        ("reference:", "messages: [{role: user, content: x}]\nreference:", "keep one way"),
        ("reference:", "outcomes: {a: {better: lower}}\nreference:", "place of `answers`"),
        ("answers:", "outcomes: {a: {order: [x, y], better: lower}}\n#", "outcomes.a: `order` is"),
        ("answers:", "outcomes: {a: {json: a, pattern: a, order: [x, y]}}\n#", "keep one"),
        ("answers:", "outcomes: {a: {json: a}}\n#", "give `order`"),
        ("answers:", "outcomes: {a: {pattern: '(', better: lower}}\n#", "not a regular"),
        ("answers:", "outcomes: {a: {order: [x, y], tolerance: 2}}\n#", "2 points as 0.02"),
        ("answers:", "outcomes: {a: {order: [x, y, z]}}\n#", "need a first outcome with two"),
        ("answers:", "#", "answers: it is missing"),
        ("reference:", "threshold: 0.7\ndecoding: {temperature: 1}\nreference:", "keep the one"),
        ("reference:", "decoding: {request: {temperature: 1}}\nreference:", "decoding.temper"),
        ("{{ zip }}", "{{ zip * 200000 }}", "limit of 500,000 characters"),
    ],
)
def test_a_mistake_is_named(tmp_path, old, new, message):
    with pytest.raises(InputError) as error:
        load(tmp_path, GOOD.replace(old, new))
    assert message in str(error.value)


def test_aliases_cannot_blow_a_small_file_up(tmp_path):
    levels = [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 10)}]" for n in range(1, 9)]
    with pytest.raises(InputError, match="more than 200,000 values"):
        load(tmp_path, "\n".join(["a0: &a0 x", *levels, GOOD]))
