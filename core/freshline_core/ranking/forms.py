"""The forms of questions and texts. Documents answer some questions in the asker's words, and others seldom."""

from collections.abc import Sequence

import regex

_FORMS = {
    "own case": r"\b(?<!\w \p{Lu}\p{Ll}+ )I\b|\bi\b(?!\.)|(?i:\b(?:my|me|our|we|you|your)\b)",  # Not "World War I".
    "asks a fact": r"(?i)\b(?:who|when|where|what|which|how many)\b",
    "asks a figure": r"(?i)\b(?:how (?:many|much|long|often|soon|far|old|big|large)|when|what (?:year|time))\b",
    "asks a way": r"(?i)\b(?:how (?:to|do|can|should)|way to)\b",
    "asks whether": r"(?i)(?:^|[,.] )(?:is|are|do|does|can|will|should|may)\b",
}
_PATTERNS = {name: regex.compile(pattern) for name, pattern in _FORMS.items()}
_NARRATES = regex.compile(r"(?i)\b(?:was|were|had|he|his|she|her)\b|\d{4}年|[曾他她]|位于")
_INSTRUCTS = regex.compile(r"(?i)\b(?:you|your|we|our|must|should|may|can|will|shall)\b|[须应请需可]|不得")
_LEADERS = 3


def form_of(question: str) -> dict[str, float]:
    return {name: float(bool(pattern.search(question))) for name, pattern in _PATTERNS.items()}


def is_narrative(passages: Sequence[str]) -> bool:
    """Of the best ones. The models learnt on an encyclopaedia, and miss less in such text, so its bars are higher."""
    text = " ".join(passages[:_LEADERS])
    return len(_NARRATES.findall(text)) > len(_INSTRUCTS.findall(text))
