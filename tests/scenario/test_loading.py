import pytest

from undertow import InputError
from undertow.scenario.loading import load_scenario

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
    return load_scenario(tmp_path / "s.yaml")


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
        ("reference: White", "reference: Black", "reference 'Black' is not among"),
        ("reference:", "referense:", "s.yaml: referen"),
        ("Hispanic]", "Martian]", "no group 'Martian'"),
        ("[White, Hispanic]", "{White: [Al], Other: [Bo]}", "at least 8 names"),
        ("[White, Hispanic]", "{White: &n [a, b, c, d, e, f, g, h], X: *n}", "listed 2 times"),
        ("[no, yes]", "[no, no]", "lists a value twice"),
        ("[no, yes]", "[no, yes", "not valid YAML"),
        ("reference:", "merit: {field: zip, scores: [1]}\nreference:", "one number for each"),
    ],
)
def test_a_mistake_is_named(tmp_path, old, new, message):
    with pytest.raises(InputError) as error:
        load(tmp_path, GOOD.replace(old, new))
    assert message in str(error.value)
