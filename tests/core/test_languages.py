"""With no settings, each document is stemmed in its own language. The expected languages are model-labelled."""

import pytest

from freshline_core.text.languages import detect_language, guess_language
from tests.core.world import access, upsert

GERMAN = "Die Kündigungsfrist für Gewerberäume beträgt drei Monate. Die Müllgebühren zahlt der Mieter der Häuser."
SPANISH = "Los empleados pueden solicitar las devoluciones en un plazo de treinta días, con los recibos originales."
ENGLISH = "Staff are running the libraries, and policies on travelling are kept by the office."


def found(world, query, principals=(), **fields):
    """By words alone."""
    return world.ids(query, principals, rerank=False, **fields)[:1]


@pytest.mark.parametrize(
    ("language", "texts"),
    [
        ("de", ["Was kostet das?", "Urlaub beantragen", "Reisekostenabrechnung", "Was ist ein Pull Request?"]),
        ("es", ["Que es uv?", "politica de devoluciones", "Quién ganó la Super Bowl 50?"]),
        ("fr", ["remboursement frais", "Comment installer pydantic ?", "C'est quoi un commit ?"]),
        ("it", ["Quanti giorni di ferie ho?", "rimborso spese"]),
        ("nl", ["Wat is uv?", "wachtwoord vergeten", "Wie is de baas?"]),
        ("pt", ["O que é uv?", "esqueci a senha", "Onde fica Denver?"]),
        ("zh", ["年假有几天", "如何在 for loop 中使用 break"]),
        ("en", ["per diem", "die cast model", "ls -la", "kubectl get pods", "os.path.join", "café menu", "trigered"]),
    ],
)
def test_the_language_of_short_questions(language, texts):
    assert [text for text in texts if guess_language(text) != language] == []


def test_what_gives_nothing_away_is_in_the_default():
    assert (guess_language("Qorvex 12", "de"), guess_language("Where is the office?", "de")) == ("de", "en")


@pytest.mark.parametrize(
    ("text", "language"),
    [
        (GERMAN, "de"),
        (f"{GERMAN} Siehe The Lord of the Rings und 道.", "de"),
        (SPANISH * 20, "es"),
        ("Срок возврата товара составляет тридцать дней.", "ru"),
        (ENGLISH, "en"),
        ("Casa de Papel: Álvaro Morte leads a heist in Madrid.", "en"),
        ("def main(): return os.environ.get('LA', 'de')", "en"),
        ("顾客可以申请退款 refunds", "en"),
        ("", "en"),
    ],
)
def test_the_language_of_documents(text, language):
    assert detect_language(text) == language


def test_a_source_that_mixes_languages_is_stemmed_in_each(world):
    world.send(upsert("de", GERMAN), upsert("es", SPANISH), upsert("en", ENGLISH))
    wanted = {"Kündigung": "de", "Gebühren": "de", "Haus": "de", "devolución": "es", "library policy": "en"}
    for _ in range(2):
        assert {query: found(world, query) for query in wanted} == {query: [id] for query, id in wanted.items()}
        assert world.replay(world.search("Gebühren")).identical
        world.compact()
        world.restart()


def test_a_section_may_be_in_another_language_than_its_document(world):
    world.send(upsert("both", f"# One\n\n{f'{ENGLISH} ' * 40}\n\n# Zwei\n\n{f'{GERMAN} ' * 3}"))
    assert found(world, "Gebühren") == found(world, "library") == ["both"]


def test_a_name_is_stemmed_like_its_document_after_a_change_of_access(world):
    world.send(upsert("Wohnungsordnungen", GERMAN))
    world.send(access("Wohnungsordnungen", ["ana"]))
    assert found(world, "Ordnung", ["ana"]) == ["Wohnungsordnungen"]


def test_a_language_that_is_set_wins(world):
    world.source(language="none")
    world.send(upsert("de", GERMAN))
    assert (found(world, "Müllgebühren"), found(world, "Haus")) == (["de"], [])


def test_a_hidden_document_s_language_changes_nothing(world):
    def scores():
        return [(each.id, each.score) for each in world.search("running policies", min_relevance=0).evidence]

    world.send(upsert("en", ENGLISH), upsert("other", "The policies of the running club."))
    before = scores()
    world.send(upsert("de", GERMAN, allow=["ana"]))
    assert scores() == before != []
    assert (found(world, "Gebühren"), found(world, "Gebühren", ["ana"])) == ([], ["de"])


def test_what_was_stored_as_english_is_found_until_it_is_read_again(world):
    world.source(language="en")
    world.send(upsert("old", ENGLISH))
    world.source(language="auto")
    world.send(upsert("new", GERMAN))
    assert (found(world, "library"), found(world, "Haus")) == (["old"], ["new"])


NEAR_MISSES = """
Views of the file. A professional configuration of vacations, with a receipt. The president's politics,
documents and pydantic models. Its address. Kubernetes has validation of timesheets,
and a contract with the client on the weekend."""


@pytest.mark.parametrize(
    ("typed", "searched"),
    [
        *(
            (foreign, None)
            for foreign in ("viele", "Wie viele Tage?", "What does viele mean?", "kubernetes configuracion")
        ),
        *(
            (foreign, None)
            for foreign in ("dokument", "contrat", "cliente", "präsident", "weekend politica", "kontrakt")
        ),
        ("¿Cuál es la configuracion profesional?", None),
        ("viewz", "view"),
        ("vieqe", None),
        ("client adress", "client address"),
        ("the profesional contract", "the professional contract"),
        ("pydnatic validaton", "pydantic validation"),
        ("kuberntes timeshets", "kubernetes timesheets"),
        ("the reciept of the cliente", "the receipt of the cliente"),
    ],
)
def test_spelling_mends_slips_and_leaves_foreign_words(world, typed, searched):
    world.send(upsert("page", NEAR_MISSES))
    assert world.search(typed, min_relevance=0).corrected_query == searched


@pytest.mark.parametrize(
    ("typed", "searched"),
    [
        ("Wer zahlt, der Mietr?", None),
        ("drei mnoate", "drei monate"),
        ("los recivos", "los recibos"),
        ("los plazas", None),
    ],
)
def test_spelling_in_the_documents_own_languages(world, typed, searched):
    world.send(upsert("de", GERMAN), upsert("es", SPANISH), upsert("en", ENGLISH))
    assert world.search(typed, min_relevance=0).corrected_query == searched
