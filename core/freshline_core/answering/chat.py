"""An answer as a chat message in Markdown, for a front end that shows nothing else."""

import re
from urllib.parse import quote

from freshline.api.search import AnswerResult, Citation, Evidence, Status

_CLAIM = re.compile(r"(?:```[^`\]\n]*\n.*?```|.)+?(?:(?<=\d\])(?=\n)|\Z)", re.DOTALL)
"""It ends with a line that ends in a citation, which a line of code such as `rows[0]` does not."""
_PIECE = re.compile(
    r"```(?:\w*\n)?(?P<block>.*?)```|(?P<span>`[^`|\r\n]+`)|\[(?P<number>\d{1,4})\]|[\\<\]`~]|!(?=\[)", re.DOTALL
)
"""Code, a citation, or a mark with which a document's text could make an image, a link or a tag."""
_MARKUP = re.compile(r"[\\`*_\[\]<>|~$]")
_ADDRESS = ":/?#@!$&'*+,;=%"

_ABSTENTIONS: dict[Status, str] = {
    "no-relevant-evidence": "I found no answer to that in the documents that you may read.",
    "no-authorized-evidence": "There are no documents here that you may read.",
    "stale-evidence": "The document that answers this may be out of date, so I will not quote it.",
    "budget-exceeded": "The search took too long. Please ask again.",
}
_SMALL_TALK = "Ask me about the documents whenever you like."


def claims_of(text: str) -> list[str]:
    """In order, and together the whole text. One more at the end changes none before it."""
    return _CLAIM.findall(text)


def as_message(result: AnswerResult, is_small_talk: bool) -> list[str]:
    """In pieces: each claim, and then the sources."""
    if not (answer := result.answer):
        return [_SMALL_TALK if is_small_talk else _ABSTENTIONS[result.status]]
    cited = {each.number: result.evidence[each.number - 1] for each in answer.citations}

    def marked_up(piece: re.Match[str]) -> str:
        if piece["block"] is not None:
            return f"\n\n```\n{piece['block'].strip('`').rstrip()}\n```\n\n"
        if piece["number"]:
            return _link(f"\\[{piece['number']}\\]", cited.get(int(piece["number"])))
        return piece["span"] or f"\\{piece[0]}"

    claims = [f"{_PIECE.sub(marked_up, each.strip())}\n\n" for each in claims_of(answer.text)]
    return [*claims, "\n".join(_source(each, cited[each.number]) for each in answer.citations)]


def _source(citation: Citation, passage: Evidence) -> str:
    name = _link(_plain(passage.title or passage.id), passage)
    place = _plain(f"{passage.source}/{passage.id}")
    return f"- \\[{citation.number}\\] {name} ({place}), confirmed {citation.confirmed_at:%Y-%m-%d %H:%M} UTC"


def _link(label: str, passage: Evidence | None) -> str:
    """Only to the web: a browser opens no other address, and a script's must not run."""
    uri = (passage and passage.uri) or ""
    return f"[{label}]({quote(uri, _ADDRESS, errors='replace')})" if re.match("https?://", uri) else label


def _plain(name: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(name.split()))
