"""What another edition has in the place of a passage. A search need not have found that, so it is looked up."""

from collections.abc import Hashable, Iterator, Sequence

import numpy as np

from freshline_core.answering.editions import say_more
from freshline_core.editions import amendments, sentences
from freshline_core.editions.families import OUT_OF_FORCE, Member
from freshline_core.editions.questions import MOST_COMPARED, Asked, names_a_missing_release
from freshline_core.editions.statements import statements, terms_in
from freshline_core.index.search.hybrid import Corpus
from freshline_core.ledger.ledger import Ledger
from freshline_core.ledger.versions.evidence import Hit, hydrate, passages_of
from freshline_core.query.editions.choice import STEP, EditionChoice, behind
from freshline_core.query.editions.leading import LEADING, compared_hits, leading_hits, shared_with_copies
from freshline_core.query.editions.rivalry import is_of_rivals, mark_rivals
from freshline_core.query.messages import Judgement, Query, Retrieval
from freshline_core.query.retrieval.candidates import Asking, Candidates, find_candidates
from freshline_core.ranking import ODDS
from freshline_core.text.codes import proper_names

_LEADERS, _PASSAGES = 2, 400
_ELSEWHERE = 4
_OF_THE_MONTH = np.log(ODDS).item()
"""By which a record of the month that is asked for leads the others of its series. No reranker then reverses them."""
_ALIKE = 0.3
"""Of two passages' words."""


def by_subject(corpus: Corpus, asking: Asking, candidates: Candidates, choice: EditionChoice) -> Candidates:
    """Once a label has found its edition, the same candidates are scored by the rest of the question."""
    lead = _lead(candidates, choice)
    if lead is None or (subject := choice.subject(lead)) is None:
        return candidates
    plain = asking._replace(text=subject, numbers=candidates.scored["passage"].tolist(), narrower=None)
    again = find_candidates(corpus, plain)._replace(corrected_query=candidates.corrected_query)
    lead = _lead(again, choice)
    return again if lead is not None and choice.subject(lead) else candidates


def _lead(candidates: Candidates, choice: EditionChoice) -> int | None:
    documents = candidates.documents[:STEP].tolist()
    choice.meet(documents, candidates.versions[:STEP].tolist())
    return next((each for each in documents if not choice.leaves_out(each)), None)


def weigh_editions(
    ledger: Ledger, query: Query, choice: EditionChoice, candidates: Candidates, found: Retrieval
) -> None:
    """For a search that has hits. One by group takes no others in, which might share a group with those."""
    if choice.asked.is_about_change and not query.group_by:
        _add_counterparts(ledger, query, choice, found)
    choice.judge(found)
    _lift_the_month(query.text or "", choice, found)
    if query.is_for_answer and not choice.asked.is_about_change:
        found.is_only_elsewhere = _is_only_elsewhere(ledger, query, choice, candidates, found)
    _mark_retellings(ledger, query, choice, candidates, found)
    compared = compared_hits(found)
    with shared_with_copies(choice, found, compared):
        _mark_amended(ledger, query, choice, found, compared)
        mark_rivals(query.text or "", choice, found)
    for hits in _beside_further_amendments(choice, found, {hit.passage for hit in compared}):
        _mark_amended(ledger, query, choice, found, hits)
    if not query.group_by:
        _add_replacements(ledger, query, choice, found)


def _add_counterparts(ledger: Ledger, query: Query, choice: EditionChoice, found: Retrieval) -> None:
    """For a question about a change: beside the leading passages, those of the editions that are compared."""
    editions = choice.named_beside(found.hits[0].document)[-MOST_COMPARED:]
    documents = {each.document for each in editions}
    leaders = [(hit, score) for hit, score in zip(found.hits, found.fused, strict=True) if hit.document in documents]
    for edition in editions if len(editions) > 1 else ():
        theirs = passages_of(ledger, query.tenant, edition.version, _PASSAGES)
        best = next((hit for hit, _ in leaders if hit.document == edition.document), None)
        for hit, score in leaders[:_LEADERS]:
            # One that was written anew has nothing like it, and speaks through its own best passage.
            if hit.document != edition.document and (other := _most_alike(hit, theirs) or best):
                _lift(found, other, score)


def _add_replacements(ledger: Ledger, query: Query, choice: EditionChoice, found: Retrieval) -> None:
    """A copy that is behind may match far better than the document in force, as an FAQ's very question does."""
    for hit, score in list(zip(found.hits, found.fused, strict=True))[:_LEADERS]:
        state, _, in_force, because, _ = found.editions.get(hit.passage, Judgement())
        if state == "behind" and in_force and (newer := choice.eligible(in_force[0])):
            theirs = passages_of(ledger, query.tenant, newer.version, _PASSAGES)
            place = sentences.retold_in(found.parts[0].text, hit.text, [each.text for each in theirs])
            if place is not None:
                found.editions.setdefault(theirs[place].passage, Judgement(label=newer.marks.label))
                _lift(found, theirs[place], score)
            elif is_of_rivals(because):
                _lift(found, next(each for each in found.hits if each.document == newer.document), score)


def _lift_the_month(question: str, choice: EditionChoice, found: Retrieval) -> None:
    """ "The minutes of March 2026" are those named `2026-03-10`, though they share no word of it with the question.

    But "revenue for March 2026" names no record, and April's may give that amount.
    """
    months = [day for day in choice.asked.days if len(day) == 2]
    series: dict[tuple[str, str], list[tuple[Hit, float, bool]]] = {}
    for hit, score in zip(found.hits, found.fused, strict=True) if months else ():
        if (member := choice.member(hit.version)) and (day := member.marks.named_day) and not member.marks.is_rule:
            name = member.marks.name.replace(str(day), "")  # A record's name keeps its day, written as a tuple.
            series.setdefault((member.source, name), []).append((hit, score, day[:2] in months))
    for (_, name), its in series.items():
        others = [(hit, score) for hit, score, is_asked in its if not is_asked]
        told = (each for hit, _ in others for each in statements(hit.text, hit.heading) if each.amounts)
        is_elsewhere = terms_in(name).isdisjoint(terms_in(question)) and any(each.day in months for each in told)
        if others and not is_elsewhere and (best := next((hit for hit, _, is_asked in its if is_asked), None)):
            _lift(found, best, others[0][1] + _OF_THE_MONTH)


def _lift(found: Retrieval, hit: Hit, score: float) -> None:
    """Puts it among the hits, with at least that score."""
    found.weak -= {hit.passage}
    pairs = {each.passage: (each, its) for each, its in zip(found.hits, found.fused, strict=True)}
    known, own = pairs.get(hit.passage, (hit, score))
    ordered = sorted((pairs | {hit.passage: (known, max(own, score))}).values(), key=lambda pair: -pair[1])
    found.hits, found.fused = [each for each, _ in ordered], [its for _, its in ordered]


def _most_alike(hit: Hit, others: Sequence[Hit]) -> Hit | None:
    own = set(sentences.words_of(hit.text))
    shares = [
        len(own & words) / max(len(own | words), 1) for each in others for words in [set(sentences.words_of(each.text))]
    ]
    return others[int(np.argmax(shares))] if max(shares, default=0) >= _ALIKE else None


def _is_only_elsewhere(
    ledger: Ledger, query: Query, choice: EditionChoice, candidates: Candidates, found: Retrieval
) -> bool:
    """Whether the question names an edition, and asks about something that only another one has."""
    lead = found.hits[0]
    if (member := choice.member(lead.version)) is None:
        return False
    if member not in choice.named_beside(lead.document):
        return names_a_missing_release(choice.asked, member, choice.families)
    own = [each.text for each in passages_of(ledger, query.tenant, lead.version, _PASSAGES)]
    pages = [(member, own)]
    # The page that lacks the fact may match so badly that another page of its release leads.
    for best in choice.named_beside(int(candidates.documents[0]))[-1:]:
        if best is not member and choice.leaves_out(int(candidates.documents[0])):
            pages.append((best, own + [it.text for it in passages_of(ledger, query.tenant, best.version, _PASSAGES)]))
    return any(
        say_more(query.text or "", lead.title, texts, page.prints, _left_out(ledger, query, choice, candidates, page))
        for page, texts in pages
    )


def _left_out(
    ledger: Ledger, query: Query, choice: EditionChoice, candidates: Candidates, member: Member
) -> list[tuple[str, sentences.Prints]]:
    """The best passages of its other editions, each with its document's prints."""
    others = {each.document: each for each in choice.families.family(member) if choice.is_left_out(each)}
    places = [at for at, document in enumerate(candidates.documents.tolist()) if document in others][:_ELSEWHERE]
    return [(hit.text, others[hit.document].prints) for hit in _hits(ledger, query, candidates, places)]


def _mark_retellings(
    ledger: Ledger, query: Query, choice: EditionChoice, candidates: Candidates, found: Retrieval
) -> None:
    """A passage is also behind if it gives a replaced figure in nearly the old words, which no print can show."""
    hits = leading_hits(found)
    copies = len(hits) - len({hit.text for hit in hits})
    leading = enumerate(map(choice.member, candidates.versions[: LEADING + copies].tolist()))
    old = {at: member for at, member in leading if member and choice.families.verdict(member).state in OUT_OF_FORCE}
    for earlier in _hits(ledger, query, candidates, [*old][:_LEADERS]):
        member = choice.member(earlier.version)
        for newer, gone in choice.families.replacements([member] if member else []):
            in_force = "\n\n".join(hit.text for hit in found.hits if hit.document == newer.document)
            told = [
                words
                for number, words in sentences.printed(earlier.text)
                if np.uint64(number) in gone
                or (np.uint64(number) not in newer.prints and sentences.is_restated(words, in_force))
            ]
            told = [words for words in told if in_force and not sentences.repeats(words, in_force)]
            for hit in hits if told else ():
                copy, is_current = (
                    choice.member(hit.version),
                    found.editions.get(hit.passage, Judgement()).state == "current",
                )
                if (
                    copy
                    and is_current
                    and copy.may_copy(newer)
                    and any(_gives_as_current(query, each, hit, in_force) for each in told)
                    and not _has_own_name(query.text or "", hit, earlier)
                ):
                    found.editions[hit.passage] = behind(copy, newer)


def _gives_as_current(query: Query, old: Sequence[str], hit: Hit, in_force: str) -> bool:
    return sentences.retells(old, hit.text) or sentences.answers_with(query.text or "", old, hit.text, in_force)


def _beside_further_amendments(choice: EditionChoice, found: Retrieval, compared: set[int]) -> Iterator[list[Hit]]:
    """The hits of each folder that has an amendment, unless all were compared. One stands for an amendment's copies."""
    originals: dict[Hashable, list[Hit]] = {}
    changes: dict[Hashable, dict[str, Hit]] = {}
    for hit in leading_hits(found):
        if member := choice.member(hit.version):
            folder = member.source, member.marks.folders
            if member.marks.amends:
                changes.setdefault(folder, {}).setdefault(hit.text, hit)
            else:
                originals.setdefault(folder, []).append(hit)
    for place, its in changes.items():
        hits = [*originals.get(place, ()), *its.values()]
        if not compared.issuperset(hit.passage for hit in hits):
            yield hits


def _mark_amended(ledger: Ledger, query: Query, choice: EditionChoice, found: Retrieval, hits: Sequence[Hit]) -> None:
    """A passage is behind too where an amendment has changed what is asked of it. The rest of it still holds."""
    if choice.asked not in (Asked(), Asked(is_about_now=True)):
        return
    question = query.text or ""
    current = (it for it in hits if found.editions.get(it.passage, Judgement()).state == "current")
    leading = [(hit, member) for hit in current if (member := choice.member(hit.version))]
    if len({member for _, member in leading}) < 2:
        return
    for change, newer in leading:
        if amendments.is_in_effect(newer.marks, choice.families.today):
            for hit, member in _amended_by(ledger, query, change, newer, leading):
                is_changed = amendments.changes(question, hit.text, change.text, member.marks)
                if not is_changed or _has_own_name(question, hit, change):
                    continue
                if amendments.is_surely_later(newer.marks, change.text, member.marks):
                    found.editions[hit.passage] = behind(member, newer)
                else:
                    found.disagreements.append((hit.passage, change.passage))
                    found.weak -= {change.passage}


def _amended_by(
    ledger: Ledger, query: Query, change: Hit, amendment: Member, leading: list[tuple[Hit, Member]]
) -> list[tuple[Hit, Member]]:
    """Where a name fits several sites' documents, the one is meant that is in its folder, or that it names in full.

    So are the copies of that one, unless the amendment is filed for one site.
    """
    text = " ".join(each.text for each in (change, *passages_of(ledger, query.tenant, amendment.version, _LEADERS)))
    others = {member for _, member in leading if member.source == amendment.source}
    fits = {each: amendments.fit(amendment.marks, text, each.marks) for each in others}
    ranks = {each: (each.marks.folders == amendment.marks.folders, fit) for each, fit in fits.items() if fit}
    best = max(ranks.values(), default=None)
    named = {each for each, rank in ranks.items() if rank == best or each.marks.amends}
    said = _said_by([(hit, each) for hit, each in leading if each in ranks and not each.marks.amends])
    meant = {said[each] for each in named if each in said}
    if len(meant) == 1:
        copies = (each for each in said if said[each] in meant)
        named |= {each for each in copies if not amendments.is_filed_apart(amendment.marks, each.marks)}
    elif not amendments.are_of_one_thing(each.marks for each in named):
        return []
    return [each for each in leading if each[1] in named]


def _said_by(leading: list[tuple[Hit, Member]]) -> dict[Member, Hashable]:
    """The same for two copies. Prints alone would not tell two tables apart, whose rows are too short to have any."""
    texts: dict[Member, set[str]] = {}
    for hit, member in leading:
        texts.setdefault(member, set()).add(hit.text)
    return {member: (member.prints.tobytes(), frozenset(its)) for member, its in texts.items()}


def _has_own_name(question: str, hit: Hit, other: Hit) -> bool:
    """Whether the question is of a place or a product that only the first speaks of."""
    ours, theirs = (set(sentences.words_of(f"{it.path or it.id} {it.title} {it.text}")) for it in (hit, other))
    return not (ours - theirs).isdisjoint(sentences.words_of(" ".join(proper_names(question))))


def _hits(ledger: Ledger, query: Query, candidates: Candidates, places: Sequence[int]) -> list[Hit]:
    wanted = [(int(candidates.scored["passage"][at]), int(candidates.versions[at])) for at in places]
    return [*filter(None, hydrate(ledger, query.tenant, wanted))] if wanted else []
