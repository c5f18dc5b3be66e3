"""One query's choice among editions. It is a pure function of the position, the mask, the time and the question."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import combinations

import numpy as np

from freshline_core.answering.editions import Lineage
from freshline_core.clock import to_day
from freshline_core.editions import keys, sentences
from freshline_core.editions.families import Families, Member, Verdict
from freshline_core.editions.keys import RELEASE, most_kin
from freshline_core.editions.questions import (
    Asked,
    bears_label,
    chosen,
    is_called_by,
    is_of_another_release,
    read_question,
    with_releases,
    without_labels,
)
from freshline_core.editions.sentences import Prints
from freshline_core.editions.windows import Window
from freshline_core.editions.words import fold, gist
from freshline_core.index.replicas.gather import ScatterGather
from freshline_core.index.search.families import Relative
from freshline_core.ledger.sources.policies import Source
from freshline_core.ledger.versions.evidence import Hit
from freshline_core.query.editions.members import Members, has_rules, may_disagree
from freshline_core.query.messages import Judgement, Query, Retrieval

STEP = 32
"""Candidates are judged so many at a time, best first. The first step's also show which sentences were replaced."""
_COMPARED_HITS = 20


class EditionChoice:
    def __init__(
        self, members: Members, query: Query, corpus: ScatterGather, sources: Mapping[str, Source], has_marks: bool
    ) -> None:
        """Without `has_marks`, no document that the caller may see gives way to another."""
        self._has_rules = any(has_rules(each.policy) for each in sources.values())
        self._has_marks = has_marks or self._has_rules
        self._members, self._query, self._corpus, self._sources = members, query, corpus, sources
        self._question = query.text or ""
        self.asked = read_question(self._question)
        self.families = Families(self._kin, to_day(query.at_us))
        self._relatives: dict[int, list[Relative]] = {}
        self._eligible: set[int] = set()
        self._read: dict[int, Member | None] = {}
        """These two go by version."""
        self._met: dict[int, Member | None] = {}
        self._named: dict[Member, list[Member]] = {}

    def meet(self, documents: Sequence[int], versions: Sequence[int]) -> None:
        """Finds the kin of these candidates. Most have none, and cost no more than that."""
        new = {
            document: version
            for document, version in zip(documents, versions, strict=True)
            if document not in self._met
        }
        if not (new and self._has_marks):
            self._met |= dict.fromkeys(new)
            return
        self._find({each for key in self._corpus.keys_of(np.array([*new], np.int64)) for each in keys.sought(key)})
        related = {each.version for found in self._relatives.values() for each in found}
        if any(key & RELEASE and found for key, found in self._relatives.items()):
            related.update(new.values())
        self._load(related)
        met = {document: self._read.get(version) for document, version in new.items()}
        if not self._met:  # The leading candidates show which manuals the question may speak of.
            self._question = with_releases(self._question, [*filter(None, met.values())], self.families)
            self.asked = read_question(self._question)
        self._met |= met

    def leaves_out(self, document: int) -> bool:
        """Of a document that it has met."""
        return self._leaves_out(self._met[document])

    def has_met_only(self, documents: Collection[int]) -> bool:
        return self._met.keys() <= set(documents)

    @property
    def has_left_out(self) -> bool:
        return any(map(self.leaves_out, self._met))

    def is_outside_window(self, hit: Hit) -> bool:
        """Of its front matter. Unlike an event's, it yields to a question that names a time or an edition."""
        window, at_us = Window(hit.valid_from_us, hit.valid_until_us), self._query.at_us
        if self._query.editions != "in-force" or not (window.is_ahead(at_us) or window.is_over(at_us)):
            return False
        self._load({hit.version})
        return self.asked == Asked() and self.member(hit.version) is not None

    def named_beside(self, document: int) -> list[Member]:
        """Those of its family that the question names, from the earliest."""
        return self._named_beside(member) if (member := self._met.get(document)) else []

    def subject(self, document: int) -> str | None:
        """The question without the labels by which it names that document's edition, where they leave out the rest."""
        named = self.named_beside(document) if self._query.editions == "in-force" else []
        subject = without_labels(self._question, named) if named else self._question
        return subject if len(subject.split()) < len(self._question.split()) and gist(fold(subject)) else None

    def eligible(self, document: int) -> Member | None:
        """One of those that it has read, if the query's filters, sources and question let it in."""
        members = (it for it in self._read.values() if it and it.document == document and not self._leaves_out(it))
        return next((each for each in members if each.version in self._eligible or document in self._met), None)

    def member(self, version: int) -> Member | None:
        """Of a hit that it has judged, or of a candidate that has kin."""
        return self._read.get(version)

    def families_left_out(self) -> set[int]:
        """The documents that give way in the families of those that it has met."""
        heads = {self.families.verdict(each).in_force or each for each in self._met.values() if each}
        kin = {each for head in heads for each in self.families.family(head)}
        return {each.document for each in kin if self.is_left_out(each)} | set(filter(self.leaves_out, self._met))

    def judge(self, found: Retrieval) -> None:
        """Notes the edition of each hit, and which of them disagree."""
        hits = found.hits
        self.meet([hit.document for hit in hits], [hit.version for hit in hits])
        self._load({hit.version for hit in hits})
        members = {hit.passage: member for hit in hits if (member := self._read.get(hit.version))}
        witnesses = dict.fromkeys([*members.values(), *filter(None, list(self._met.values())[:STEP])])
        replaced = list(self.families.replacements(witnesses)) if self._query.text else []
        for hit in hits:
            if member := members.get(hit.passage):
                verdict = self.families.verdict(member)
                is_of_that_time = verdict == Verdict() and bears_label(self.asked, member.marks, hit.text)
                judgement = _judgement(member, verdict, is_of_that_time or member in self._named_beside(member))
                if verdict.state == "current" and replaced and (newer := _replacing(hit, member, replaced)):
                    judgement = behind(member, newer)._replace(is_named=is_of_that_time)
                found.editions[hit.passage] = judgement
                if self.asked.is_about_change and member in (named := self._named_beside(member)):
                    found.lineages[hit.passage] = Lineage(named[0].document, named.index(member), member.prints)
        leading = [hit for hit in hits[: _COMPARED_HITS if self._query.text else 0] if hit.passage in members]
        found.disagreements = [
            (one.passage, other.passage)
            for one, other in combinations(leading, 2)
            if one.document != other.document
            and may_disagree(
                self.families, members[one.passage], members[other.passage], self._sources[one.source].policy
            )
            and len(sentences.replaced(sentences.prints(one.text), sentences.prints(other.text)))
        ]

    def is_left_out(self, member: Member) -> bool:
        if named := self._named_beside(member):
            return member not in named
        in_force = self.families.verdict(member).in_force
        if in_force and in_force.version in self._eligible:
            return True
        return bool(self.asked.numbers) and is_of_another_release(self.asked, member, self.families)

    def _leaves_out(self, member: Member | None) -> bool:
        return member is not None and self._query.editions == "in-force" and self.is_left_out(member)

    def _named_beside(self, member: Member) -> list[Member]:
        """Those of its family that the question names."""
        head = self.families.verdict(member).in_force or member
        if self.asked == Asked():
            return [member] if is_called_by(self._query.text or "", member, head) else []
        if head not in self._named:
            family = self.families.family(head)
            is_choice = len(family) > 1 or self.families.verdict(head).state != "current"
            named = set(chosen(self.asked, family, self.families) if is_choice else ())
            named = named or {each for each in family if is_called_by(self._query.text or "", each, head)}
            allowed = (each for each in family if each.version in self._eligible or len(family) == 1)
            self._named[head] = [each for each in allowed if each in named]
        return self._named[head]

    def _kin(self, sought: Collection[int]) -> dict[int, list[Member]]:
        self._find(sought)
        self._load({each.version for key in sought for each in self._relatives[key]})
        return {key: [each for it in self._relatives[key] if (each := self._read.get(it.version))] for key in sought}

    def _find(self, sought: Collection[int]) -> None:
        if not (new := set(sought).difference(self._relatives)):
            return
        self._relatives |= {key: [] for key in new}
        promising = new.intersection(each for key in self._marked(new) for each in keys.sought(key))
        found: dict[int, list[Relative]] = defaultdict(list)
        for each in self._corpus.relatives(promising) if promising else ():
            found[each.key].append(each)
        for key in promising:
            # A name and the references to it are one group. Nothing orders documents of which none has a mark.
            group = [each for its in keys.sought(key) for each in found.get(its, ())]
            is_marked = self._has_rules or any(each.is_marked for each in group)
            is_telling = len(group) > 1 and len(found[key]) <= most_kin(key) and is_marked
            self._relatives[key] = found[key] if is_telling else []
            self._eligible.update(each.version for each in self._relatives[key] if each.is_eligible)

    def _marked(self, sought: set[int]) -> set[int]:
        """The keys that a marked document may have. The index knows nothing of a source's rules."""
        if self._has_rules:
            return sought
        return self._corpus.marked(sought) | {key for key in sought if key & RELEASE} if self._has_marks else set()

    def _load(self, versions: set[int]) -> None:
        if new := versions.difference(self._read):
            self._read |= dict.fromkeys(new) | self._members.read(self._query, new, self._sources)


_BEHIND = "it repeats a sentence that has been replaced"


def _judgement(member: Member, verdict: Verdict, is_named: bool) -> Judgement:
    other = verdict.in_force
    in_force = (other.document, other.source, other.id) if other else None
    return Judgement(verdict.state, member.marks.label, in_force, verdict.because, is_named)


def behind(member: Member, newer: Member) -> Judgement:
    return _judgement(member, Verdict("current", newer, _BEHIND), False)._replace(state="behind")


def _replacing(hit: Hit, member: Member, replaced: Sequence[tuple[Member, Prints]]) -> Member | None:
    """The document in which a sentence that this passage holds has been replaced."""
    for newer, gone in replaced:
        held = np.intersect1d(gone, member.prints, assume_unique=True)
        if len(held) and member.may_copy(newer) and np.isin(sentences.prints(hit.text), held).any():
            return newer
    return None
