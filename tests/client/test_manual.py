"""The manual names every route, field, command and key that the code has, and no others. Its links resolve."""

import re
from argparse import _SubParsersAction
from dataclasses import dataclass
from pathlib import Path
from typing import get_args
from urllib.parse import unquote

import pytest
from pydantic import BaseModel

from freshline import Client
from freshline.api import filters
from freshline_core.config import Config, SourceConfig
from freshline_pipelines.connectors import connector_of, kinds
from freshline_serve.cli.parser import build_parser
from freshline_serve.http import discovery
from freshline_serve.http.app import build_app

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", ROOT / "CHANGELOG.md", *sorted(DOCS.rglob("*.md"))]
FENCED = re.compile(r"^ *```.*?^ *```", re.M | re.S)
COMMON_OPTIONS = {"--help", "--json", "--url", "--data"}


@dataclass
class Text:
    """A page of Markdown, or a part of one."""

    markdown: str

    @classmethod
    def of(cls, page):
        return cls((DOCS / page).read_text())

    @property
    def prose(self):
        return FENCED.sub("", self.markdown)

    @property
    def spans(self):
        return re.findall(r"`([^`]+)`", self.prose)

    @property
    def names(self):
        """The words that are written as code."""
        return set(re.findall(r"[\w$]+", " ".join([*self.spans, *FENCED.findall(self.markdown)])))

    @property
    def links(self):
        return re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`]+`", "", self.prose))

    @property
    def sections(self):
        """The text from each heading to the next, by the anchor that GitHub gives the heading."""
        hidden = FENCED.sub(lambda block: block[0].replace("#", " "), self.markdown)
        found = {}
        for title, body in re.findall(r"^#+ ([^\n]+)\n(.*?)(?=^#+ |\Z)", hidden, re.M | re.S):
            anchor = stem = re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")
            repeats = 0
            while anchor in found:
                repeats += 1
                anchor = f"{stem}-{repeats}"
            found[anchor] = Text(body)
        return found

    def rows(self, header):
        """The rows of the tables whose first column has this header, as lists of cells."""
        tables = re.findall(rf"^\| {header} \|.*\n\|[-| ]+\n((?:\|.*\n?)+)", self.prose, re.M)
        return [[Text(cell) for cell in row.split("|")[1:-1]] for table in tables for row in table.splitlines()]

    def listed(self, header):
        """What the first column of those tables has as code."""
        return {span for row in self.rows(header) for span in row[0].spans}


@pytest.fixture(scope="module")
def openapi():
    return build_app(None).openapi()


def operations(openapi):
    return {
        f"{method.upper()} {path}": each for path, item in openapi["paths"].items() for method, each in item.items()
    }


def fields(schema, openapi):
    """The name of every property in a schema, however deep."""
    if isinstance(schema, list):
        return {name for each in schema for name in fields(each, openapi)}
    if not isinstance(schema, dict):
        return set()
    if "$ref" in schema:
        return fields(openapi["components"]["schemas"][schema["$ref"].rpartition("/")[2]], openapi)
    return {*schema.get("properties", ()), *fields([*schema.values()], openapi)}


def inputs(operation, openapi):
    parameters = {each["name"] for each in operation.get("parameters", ()) if each["in"] == "query"}
    return parameters | fields(operation.get("requestBody"), openapi)


def routes_of_the_manual():
    """Each route, with the last cell of its row, which links to the route's description."""
    return {route: row[-1] for row in Text.of("api.md").rows("Route") for route in row[0].spans}


def test_routes(openapi):
    undescribed = {f"POST {discovery.MCP_PATH}", *(f"GET {route.path}" for route in discovery.routes.routes)}
    assert set(routes_of_the_manual()) == {*operations(openapi), *undescribed}


def test_each_routes_fields_and_parameters_are_where_its_row_links_to(openapi):
    rows, missing = routes_of_the_manual(), {}
    for route, operation in operations(openapi).items():
        named = rows[route].names
        for page, _, anchor in (link.partition("#") for link in rows[route].links):
            text = Text.of(page or "api.md")
            named |= (text.sections[anchor] if anchor else text).names
        if left := inputs(operation, openapi) - named:
            missing[route] = left
    assert not missing


def test_a_section_lists_only_fields_that_its_routes_have(openapi):
    rows = routes_of_the_manual()
    for anchor, section in Text.of("api.md").sections.items():
        described = [each for route, each in operations(openapi).items() if f"#{anchor}" in rows[route].links]
        taken = {name for each in described for name in inputs(each, openapi)}
        assert section.listed("Field") | section.listed("Parameter") <= taken, anchor
        assert section.listed("Response field") <= fields([each["responses"] for each in described], openapi), anchor


def test_filter_operators_and_built_in_fields():
    api, search = Text.of("api.md").sections["search"], Text.of("search.md")
    operators = {*filters._OPERATORS, *filters.JOINS}
    assert operators <= api.names
    assert search.listed("Operator") == operators
    assert search.listed("Built-in field") == set(filters.BUILT_IN_FIELDS)


def commands(parser, name=""):
    groups = [each for each in parser._actions if isinstance(each, _SubParsersAction)]
    if not groups:
        yield name.strip(), parser
    for group in groups:
        for word, inner in group.choices.items():
            yield from commands(inner, f"{name} {word}")


def test_commands():
    """A row gives a command's words in lower case, and then its arguments."""
    listed = {re.match(r"[a-z]+( (create|list|revoke))?", span)[0] for span in Text.of("cli.md").listed("Command")}
    assert listed == set(dict(commands(build_parser())))


def test_options():
    page = Text.of("cli.md")
    listed = {
        (command, span.split()[0])
        for options, of, *_ in page.rows("Option")
        for span in options.spans
        for command in of.spans
    }
    taken = {
        (command, option)
        for command, parser in commands(build_parser())
        for action in parser._actions
        if COMMON_OPTIONS.isdisjoint(action.option_strings)
        for option in action.option_strings
    }
    assert listed == taken
    assert COMMON_OPTIONS.issubset(word for span in page.spans for word in span.split())


def test_client_methods():
    methods = {name for name in dir(Client) if not name.startswith("_")} - {"url", "close"}
    listed = {span for _, calls in Text.of("clients.md").rows("To") for span in calls.spans}
    assert listed == methods


def models_in(annotation):
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return [annotation]
    return [model for inner in get_args(annotation) for model in models_in(inner)]


def keys(model):
    """Every key and every section, as `embedding.model`. The name of a source or a class is left out of the path."""
    found = set()
    for name, field in model.model_fields.items():
        key = field.alias or name
        found |= {key, *(f"{key}.{inner}" for section in models_in(field.annotation) for inner in keys(section))}
    return found


def test_configuration_keys():
    """A key has a row of its own, or is named in the row of the section that holds it."""
    sections = Text.of("configuration.md").sections
    parts = [(f"{anchor}." if anchor in ("sources", "classes") else "", each) for anchor, each in sections.items()]
    parts.append(("oidc.", Text.of("security.md").sections["signing-in-with-oidc"]))
    rows = {prefix + key: row for prefix, part in parts for row in part.rows("Key") for key in row[0].spans}
    known = keys(Config)
    assert set(rows) <= known
    leaves = known - {key.rpartition(".")[0] for key in known}
    in_a_row = {f"{key}.{name}" for key, row in rows.items() for name in row[-1].names}
    assert not leaves - set(rows) - in_a_row
    assert set(kinds()) <= rows["sources.kind"][-1].names


def words_of(dotted):
    return {word for key in dotted for word in key.split(".")}


@pytest.mark.parametrize("kind", kinds())
def test_connector_keys(kind):
    """A key is in the connector's own section, or in one that is about no connector in particular."""
    sections = [*Text.of("sources.md").sections.items(), *Text.of("streams.md").sections.items()]
    named = {name for anchor, each in sections if anchor == kind or anchor not in kinds() for name in each.names}
    own = words_of(keys(connector_of(kind).Settings))
    assert not own - named
    assert words_of(dict(sections)[kind].listed("Key")) <= own | keys(SourceConfig)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_links(page):
    broken = []
    for link in Text(page.read_text()).links:
        if re.match(r"[a-z]+:", link):
            continue
        path, _, anchor = unquote(link).partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in Text(target.read_text()).sections):
            broken.append(link)
    assert not broken
