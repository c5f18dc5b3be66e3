import pytest

from freshline_core.text.follow_ups import is_small_talk, resolved

LEAVE = "How long is paternity leave?"
GERMAN = "How long is paternity leave in Germany?"


@pytest.mark.parametrize(
    ("earlier", "question", "searched"),
    [
        ([LEAVE], "Is it paid?", "Is paternity leave paid?"),
        ([LEAVE], "Thanks! Who approves that?", "Who approves paternity leave?"),
        ([LEAVE, "Is it paid?", "ok, thanks"], "Can I split it?", "Can I split paternity leave?"),
        ([LEAVE, "Where is the bike shed?"], "Is it locked?", "Is bike shed locked?"),
        (["What is the Marlin project?"], "What is its budget?", "What is Marlin project’s budget?"),
        ([LEAVE], "What about maternity leave?", "How long is maternity leave?"),
        ([LEAVE], "And sabbaticals?", "How long is sabbaticals?"),
        ([LEAVE], "What about in Germany?", "How long is paternity leave in Germany?"),
        ([LEAVE, "And in Germany?"], "and in Spain?", "How long is paternity leave in Spain?"),
        ([LEAVE, "And in Germany?"], "How about Spain?", "How long is paternity leave in Spain?"),
        (["What is the notice period for managers?"], "What about interns?", "What is the notice period for interns?"),
        ([GERMAN], "Is it paid?", "Is paternity leave in Germany paid?"),
        ([GERMAN, "Is it paid in Spain?"], "Can I split it?", "Can I split paternity leave in Spain?"),
        ([GERMAN], "And in 2024?", "How long is paternity leave in Germany in 2024?"),
        (["What was the mileage rate in 2023?"], "Is it taxed?", "Is mileage rate in 2023 taxed?"),
        (["How do I install Python 3.11?"], "What about 3.12?", "How do I install Python 3.12?"),
        (["What is the cap in London for managers?"], "And in Paris?", "What is the cap for managers in Paris?"),
        ([LEAVE, "yes please", "Are you sure?", "Who approves?"], "Is it paid?", "Is paternity leave paid?"),
        ([LEAVE], "Thanks, .env files go where?", ".env files go where?"),
        ([GERMAN], "When?", "When is paternity leave in Germany?"),
        (["Is there a sauna?"], "How much?", "How much is sauna?"),
        (["Where do I get a fishing permit?"], "And the cost?", "What is the cost of fishing permit?"),
        ([LEAVE], "One more thing: is it paid?", "is paternity leave paid?"),
        ([LEAVE], "Sorry, I meant maternity leave", "How long is maternity leave?"),
        ([LEAVE], "Can I give it to my partner?", "Can I give paternity leave to my partner?"),
        (["When does the shop open?"], "When does it close?", "When does shop close?"),
        (["When is the sauna open?"], "What about the pool?", "When is the pool open?"),
        (["Where can I buy gift vouchers?"], "Do they expire?", "Do gift vouchers expire?"),
        (["Do I get paternity leave?"], "Is it paid?", "Is paternity leave paid?"),
        (["When does paternity leave start?"], "Is it paid?", "Is paternity leave paid?"),
        (["Does the hotel have a swimming pool?"], "Is it heated?", "Is swimming pool heated?"),
        (["Wie lange dauert die Elternzeit?"], "Wird das bezahlt?", "Wird das bezahlt? (dauert Elternzeit)"),
        (["陪产假有多少天？"], "它是带薪的吗？", "它是带薪的吗？ (陪产假有)"),
    ],
)
def test_a_follow_up_is_made_to_stand_alone(earlier, question, searched):
    assert resolved(question, earlier) == searched


@pytest.mark.parametrize(
    "question",
    [
        "What is the dress code?",
        "parking",
        "Thanks!",
        "Sorry, where is the canteen?",
        "What is the price of lunch?",
        "Is it safe to cycle?",
        "And where do I park?",
        "Is it possible to work from abroad?",
        "How long does it take to get a refund?",
        "I lost my badge, how do I replace it?",
        "Who do I call in IT?",
        "Is the canteen open this week?",
        "Which laptops that we buy have a warranty?",
        "What about Germany?",
        "And parking is free?",
        "What time is it in Tokyo?",
        "it support phone number",
        "Is the office open this Friday?",
        "Do they serve vegan food?",
        "Can managers see their reviews?",
        "Can Anna bring her dog?",
        "Is there a printer that works?",
        "hello.py fails",
        "Gibt es eine Kantine?",
        "¿Cuál es el horario?",
        "其他福利有哪些？",
        "Great Britain mileage rate",
    ],
)
def test_one_that_changes_the_subject_is_left_alone(question):
    assert resolved(question, [LEAVE]) == question


@pytest.mark.parametrize(
    ("last", "question"),
    [
        (GERMAN, "And for Spain?"),
        (GERMAN, "What about adoption?"),
        ("What is the German notice period?", "And in Spain?"),
        ("What was the 2023 mileage rate?", "And in 2024?"),
        ("Can I move from Spain to Italy?", "What about France?"),
    ],
)
def test_no_place_or_year_is_guessed_at(last, question):
    assert resolved(question, [last]) == question


def test_a_first_question_has_nothing_to_lean_on():
    assert resolved("Is it paid?", ["Hello"]) == "Is it paid?"


@pytest.mark.parametrize(
    "text", ["thanks!", "Ok, thank you very much.", "great thanks", "👍", "Danke schön", "谢谢", "Hi"]
)
def test_courtesies_are_small_talk(text):
    assert is_small_talk(text)


@pytest.mark.parametrize(
    "text", ["thanks, and is it paid?", "thank you letters", "hello world", "ok button", "Nice office"]
)
def test_a_question_is_not(text):
    assert not is_small_talk(text)
