"""Files to Markdown. Importing this is cheap: each format's library loads when the format is first parsed."""

from freshline_pipelines.parsers.formats import parser_version, supported
from freshline_pipelines.parsers.parsed import MAX_FILE_BYTES, NeedsOcr, Parsed, ParseError
from freshline_pipelines.parsers.parser import Parser

__all__ = ["MAX_FILE_BYTES", "NeedsOcr", "ParseError", "Parsed", "Parser", "parser_version", "supported"]
