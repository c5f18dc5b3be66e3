import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from freshline.errors import Invalid
from freshline_core.text.languages import STEMMERS, check_language, guess_language
from freshline_core.text.terms import name_terms, normalise, passage_terms, query_terms


def counts(text, language="en"):
    return {int(entry) >> 16: int(entry) & 0xFFFF for entry in passage_terms(text, language)}


def held(query, text, language="en", scope=None):
    terms = query_terms(query, scope or [language])
    return terms, np.isin(terms.hashes, np.array(list(counts(text, language)), np.uint64))


def coverage(query, text, language="en", scope=None):
    terms, found = held(query, text, language, scope)
    return terms.coverage(np.ones(len(found)), found[:, None])[0]


def identifiers_held(query, text):
    terms, found = held(query, text)
    return found[terms.identifiers].sum()


def test_inflections_are_counted_as_one_term():
    assert sorted(counts("Refund, refunds; REFUNDED window").values()) == [1, 3]


def test_a_count_cannot_overflow_into_the_hash():
    assert counts("go " * 70_000) == dict.fromkeys(counts("go"), 0xFFFF)


@pytest.mark.parametrize(
    ("query", "text", "language"),
    [
        ("What is the refund window?", "Windows for refunds", "en"),
        ("cafe resume", "Café résumé", "en"),
        ("Haus", "Zwei Häuser", "de"),
        ("strasse", "Straße", "de"),
        ("книга", "много книгами", "ru"),
        ("退款", "顾客可以在三十天内申请退款并寄回商品", "en"),
        ("维基", "維基百科是自由的百科全書", "en"),
        ("維基", "维基百科", "zh"),
        ("猫", "我家的猫很可爱", "none"),
        ("ｺｰﾋｰ", "毎朝コーヒーを飲みます", "en"),
        ("환불", "환불은 30일 이내에 가능합니다", "en"),
        ("คืนเงิน", "นโยบายการคืนเงินของเรา", "en"),
        ("किताब", "यह किताब अच्छी है", "none"),
        ("ＡＰＩ", "调用API接口", "en"),
        ("to be or not to be", "To be, or not to be", "en"),
        ("the who", "The Who played", "en"),
        ("Kündigung", "Die Kündigungsfrist beträgt", "de"),
        ("Gebühren", "Die Müllgebühren zahlt der Mieter", "de"),
        ("alias path", "Use AliasPath here", "en"),
        ("oncall", "The on-call rota", "en"),
        ("cooperate", "co\u00adoperate", "en"),
    ],
)
def test_a_passage_holds_the_whole_query(query, text, language):
    assert coverage(query, text, language) == pytest.approx(1)


def test_a_name_is_the_title_the_file_and_its_folders():
    terms = name_terms("Costs", "projects/Zephyr%20plan.md", "en") >> np.uint64(16)
    assert set(terms.tolist()) == set(counts("costs project zephyr plan"))
    assert set(counts("zephyr")) < set((name_terms(None, "zephyr/site/content/docs/2/how/a.md", "en") >> 16).tolist())


def test_none_does_not_stem():
    assert coverage("refund", "refunds", "none") == 0


def test_an_acronym_is_not_a_function_word():
    assert coverage("IT budget", "the budget") == pytest.approx(0.5)


@pytest.mark.parametrize("language", ["en", "de"])
def test_a_word_counts_once_however_many_languages_stem_it(language):
    assert len(query_terms("running", ["en", "de"]).hashes) == 2
    assert coverage("running", "running", language, scope=["en", "de"]) == pytest.approx(1)


@pytest.mark.parametrize(
    ("query", "exact", "near"),
    [
        ("ERR_4012", "It fails with ERR_4012.", "ERR_4013 comes after 4012 tries"),
        ("what does err_4012 mean", "(ERR_4012)", "ERR_40120"),
        ("what changed in v2.3.1?", "Release 2.3.1.", "v2.1.3 and v2.3.10"),
        ("what does PEP 8 say about tabs", "See pep-0008", "PEP 80 has 8 parts"),
        ("pep 8", "PEP8", "PEP 484, section 8"),
        ("is CVE-2024-3094 fixed yet", "CVE-2024-3094", "CVE-2024-3095"),
        ("default of max_retries please", "`max_retries`", "max delay, retries"),
        ("default of max_retries please", "self.max_retries = 3", "max_retry"),
        ("default of max_retries please", "maxRetries", "retries, max"),
        ("when was --dry-run added", "Add `--dry-run`", "a dry run"),
        ("what changed in 2.3.1", "widget-2.3.1.zip", "widget-2.3.11.zip"),
        ("错误ERR_4012是什么", "出现ERR_4012时", "出现ERR_4013时"),
    ],
)
def test_identifiers_match_exactly(query, exact, near):
    assert identifiers_held(query, exact) == 1
    assert identifiers_held(query, near) == 0


@pytest.mark.parametrize("query", ["who won in 1984", "IL-6 raises p53 in mice", "about 2.5 percent of 1,000 cases"])
def test_numbers_and_gene_names_in_a_sentence_are_ordinary(query):
    assert not query_terms(query, ["en"]).identifiers.any()


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("refund window", "en"),
        ("Who founded the Banco de la Plata?", "en"),
        ("TNF-α binds NF-κB", "en"),
        ("What is the meaning of 道 in this poem?", "en"),
        ("Wie viele Urlaubstage habe ich?", "de"),
        ("¿Cuál es el plazo para las devoluciones?", "es"),
        ("Quel est le délai pour les retours ?", "fr"),
        ("Kubernetes 怎么安装", "zh"),
        ("返金はできますか", "ja"),
        ("срок возврата", "ru"),
        ("", "en"),
    ],
)
def test_guess_language(text, language):
    assert guess_language(text) == language


def test_check_language():
    for language in ("none", "pl", *STEMMERS):
        check_language(language)
        assert len(passage_terms("word", language)) == 1
    with pytest.raises(Invalid, match=r"^language: 'klingon'"):
        check_language("klingon")


def test_normalise():
    assert normalise("  Ｒefund\u00a0\n維基 ") == "refund 维基"


def test_hashes_are_the_same_in_another_process():
    program = "from freshline_core.text.terms import *; print(passage_terms('Refunds 退款 v1.2', 'en').tolist())"
    output = subprocess.check_output([sys.executable, "-c", program], env=os.environ | {"PYTHONHASHSEED": "7"})
    assert output.decode().strip() == str(passage_terms("Refunds 退款 v1.2", "en").tolist())


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.text() | st.text("aZ09_.- 退維ｶ\0é"), st.sampled_from(["en", "de", "none"]))
def test_any_text_holds_all_of_its_own_terms(text, language):
    terms, found = held(text, text, language)
    assert found.all()
    assert len(set(terms.hashes)) == len(terms.hashes)
    assert (terms.hashes < 2**48).all()
