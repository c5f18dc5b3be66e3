from decimal import Decimal
from pathlib import Path

import pytest
import yaml

from freshline_core.answering.amounts import asserted
from freshline_core.answering.generated.support import objection
from freshline_core.config import GeneratorConfig
from freshline_core.models import Entailer
from tests.core.test_answering import passage

CASES = yaml.safe_load(Path(__file__).with_name("claims.yaml").read_text(encoding="utf-8"))
MEALS = "The meal allowance is £35 a day. Hotels are covered up to £120 a night. Claims are due within 60 days."


@pytest.fixture(scope="module")
def entailer():
    return Entailer(GeneratorConfig(url="", model="").support_model)


@pytest.mark.parametrize(("half", "allowed"), [("fitted", 0), ("held out", 2)])
def test_claims_are_judged_by_meaning(entailer, half, allowed):
    wrong = [
        claim
        for case in CASES[half]
        for label in ("supported", "unsupported")
        for claim in case[label]
        if bool(objection(claim, [passage(case["passage"])], case["question"], entailer)) == (label == "supported")
    ]
    assert len(wrong) <= allowed, wrong


@pytest.mark.parametrize(
    ("text", "language", "expected"),
    [
        ("seventy, or one hundred and five", "en", "70 105"),
        ("a twenty-five-day wait for no one, per second", "en", "25"),
        ("£1,200.50 or 0.125 at 09:00", "en", "1200.5 0.125 9"),
        ("1.200,5 € für ein Jahr und fünfundzwanzig Tage", "de", "1200.5 25"),
        ("一般为三十五天，两万零五百元", "zh", "35 20500"),
        ("30 päivää", "fi", "30"),
    ],
)
def test_a_number_has_one_value_however_it_is_written(text, language, expected):
    assert asserted(text, language) == {*map(Decimal, expected.split())}


@pytest.mark.parametrize(
    ("claim", "question", "reason"),
    [
        ("£105, which is three days at £35.", "What is the meal allowance for three days?", None),
        ("The meal allowance is £70.", "What is the meal allowance for 2 days?", None),
        ("The meal allowance is £70.", "What is the meal allowance?", "figure"),
        ("A hotel night and the meal allowance total £155.", "What is covered?", None),
        ("The meal allowance and hotels are £85.", "What is covered?", "figure"),
        ("The meal allowance and claims total 95.", "What is covered?", "figure"),
        ("The meal allowance is £50 a day.", "Is the meal allowance £50?", "figure"),
        ("The meal allowance is £120 a day.", "What is the meal allowance?", "figure"),
        ("The meal allowance is not £105 for 3 days.", "What is the meal allowance for 3 days?", "unsupported"),
        ("Die Verpflegungspauschale beträgt £35 für einen Tag.", "Wie hoch ist die Pauschale?", None),
        ("Die Verpflegungspauschale beträgt £40 für einen Tag.", "Wie hoch ist die Pauschale?", "figure"),
    ],
)
def test_a_figure_is_stated_or_follows_by_arithmetic(claim, question, reason):
    assert objection(claim, [passage(MEALS)], question, None) == reason


@pytest.mark.parametrize(
    ("claim", "reason"), [("Der Sensor ist wasserdicht.", "unsupported"), ("Der Sensor ist nicht wasserdicht.", None)]
)
def test_a_lost_negation_is_noticed_without_the_model(claim, reason):
    assert objection(claim, [passage("Der Sensor ist klein, aber nicht wasserdicht.")], "", None) == reason


@pytest.mark.parametrize("claim", ["The budget is 1,500,000.", "The budget is 1.5 million."])
@pytest.mark.parametrize("text", ["Our budget is 1.5 million.", "Our budget is 1500000."])
def test_millions_match_their_digits(claim, text):
    assert objection(claim, [passage(text)], "What is the budget?", None) is None


@pytest.mark.parametrize("text", ["", "# Only a heading", "9" * 5_000])
def test_a_passage_without_sentences_supports_nothing(entailer, text):
    assert all(objection("Parking is free.", [passage(text)], "", model) for model in (None, entailer))


@pytest.mark.parametrize(
    ("text", "right", "wrong"),
    [
        ("The dose is .5 mg.", "The dose is 0.5 mg.", "The dose is 5 mg."),
        ("Le plafond est de 1 500 € par mois.", "Le plafond est de 1500 €.", "Le plafond est de 500 € par mois."),
        ("The budget is $1.5M.", "The budget is $1.5 million.", "The budget is $1.5."),
        ("The cap is £50k.", "The cap is £50,000.", "The cap is £50."),
        ("The fee is $50 a month.", "Die Gebühr beträgt 50 $ im Monat.", "Die Gebühr beträgt 50 € im Monat."),
        ("Die Gebühr beträgt 50 €.", "Die Gebühr beträgt 50 Euro.", "Die Gebühr beträgt 50 %."),
        ("The deadline is 2026-04-03.", "The deadline is 3 April 2026.", "The deadline is 4 March 2026."),
        ("The deadline is 3 April 2026.", "The deadline is 2026-04-03.", "The deadline is 2026-03-04."),
    ],
)
def test_a_figure_is_read_whole(entailer, text, right, wrong):
    for model in (None, entailer):
        assert [objection(claim, [passage(text)], "", model) for claim in (right, wrong)] == [None, "figure"]
