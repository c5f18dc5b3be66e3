import pytest

from freshline_core.editions.heads import read_head
from freshline_pipelines.parsers import ParseError

ROLES = {
    ":ref:`the guide <guide-start>`": "the guide",
    ".. _start:\n\nSetup\n=====\n\n:ref:`start`, :ref:`other`": "# Setup\n\nSetup, other",
    ":func:`~os.path.join`": "join()",
    ":py:meth:`!Path.open`": "Path.open()",
    ":class:`.Session`": "Session",
    ":option:`--jobs`": "--jobs",
    ":pep:`8#imports`": "PEP 8",
    ":rfc:`2822`": "RFC 2822",
    ":file:`lib/python3.{x}`": "lib/python3.x",
    ":menuselection:`&File --> Save`": "File ‣ Save",
    ":abbr:`LIFO (last in, first out)`": "LIFO",
    ":code:`List <int>`": "List <int>",
    r":math:`\pi r^2`": r"$\pi r^2$",
    ":setting:`DEBUG`": "DEBUG",
    r"10\ :sup:`5`": "10^5",
    "|release| and `the wiki`_": "release and the wiki",
    "|tool|\n\n.. |tool| replace:: :program:`make`": "make",
}
SPHINX = {
    ".. module:: os\n   :synopsis: Unseen.\n\n.. function:: stat(path, \\\n      *, fd=None)\n   lstat(path)\n"
    "   :noindex:\n\n   Asks the *disk*.": "os.stat(path, *, fd=None)\n\nos.lstat(path)\n\nAsks the disk.",
    ".. currentmodule:: a\n.. class:: B\n\n   .. attribute:: c\n\n      Text.": "class a.B\n\nc\n\nText.",
    ".. function:: f(x)\n\n   :param x: Size.\n   :type x: int\n   :returns: Area.": (
        "f(x)\n\nParameters:\n\n- x (int) – Size.\n\nReturns: Area."
    ),
    ".. confval:: port\n   :type: ``int``\n   :default: 80\n\n   Where.": "port\n\nType: int; Default: 80\n\nWhere.",
    ".. option:: -j <n>\n\n   Jobs.": "-j <n>\n\nJobs.",
    ".. http:get:: /users\n\n   Lists.": "GET /users\n\nLists.",
    ".. availability:: Unix,\n   not WASI.": "Availability: Unix, not WASI.",
    ".. impl-detail::\n\n   It is **cached**.": "It is cached.",
    ".. versionadded:: 3.2": "Added in version 3.2.",
    ".. versionchanged:: 3.3\n   Takes *fd*.": "Changed in version 3.3: Takes fd.",
    ".. deprecated-removed:: 3.1 3.4 Use g.": "Deprecated since version 3.1, removed in version 3.4: Use g.",
    ".. note:: One\n   two.\n\n   Three.": "Note:\nOne two.\n\nThree.",
    ".. seealso::\n\n   :mod:`re`\n      Patterns.": "See also:\n\nre\n\nPatterns.",
    ".. glossary::\n   :sorted:\n\n   lease\n      A lock that ends.": "lease\n\nA lock that ends.",
    ".. tabs::\n\n   .. tab:: Linux\n\n      Use apt.\n\n   .. code-tab:: py\n\n      x = 1": (
        "Linux:\nUse apt.\n\npy:\n\n```py\nx = 1\n```"
    ),
    ".. code-block:: rst\n   :caption: a.rst\n   :linenos:\n\n   .. note:: :ref:`x`": (
        "a.rst\n\n```rst\n.. note:: :ref:`x`\n```"
    ),
    ".. list-table::\n   :header-rows: 1\n   :novel: 1\n\n   * - Plan\n     - Days\n   * - :term:`Pro`\n     - 60": (
        "| Plan | Days |\n| --- | --- |\n| Pro | 60 |"
    ),
    ":orphan:\n\n.. toctree::\n\n   a\n\n.. index:: b\n.. autoclass:: C\n   :members:\n\n.. _d:\n\nText.": "Text.",
    ".. autofunction:: f\n\n   More.": "f\n\nMore.",
    ".. only:: latex\n\n   Print.\n\n.. only:: html\n\n   Web.": "Web.",
    ".. only:: html\n\n   Part\n   ====\n\n   Web.": "# Part\n\nWeb.",
    ".. raw:: html\n\n   <p>Seen</p><script>unseen()</script>": "Seen",
}
MARKDOWN = {
    "!!! note\n\n    One.\n\n    ```py\n    if a:\n        b\n    ```\nAfter.": (
        "Note:\nOne.\n\n```py\nif a:\n    b\n```\n\nAfter."
    ),
    '???+ tip inline end "Why so"\n\tBecause.': "Why so\n\nBecause.",
    "- !!! tip\n\n      Fast.": "- Tip:\n  Fast.",
    '!!! note ""\n    Bare.': "Bare.",
    '=== "Linux"\n\n    !!! warning\n        - Root.\n\n=== "Mac"\n    Brew.': (
        "Linux:\n\nWarning:\n\n- Root.\n\nMac:\nBrew."
    ),
    "1. Step.\n\n    !!! tip\n        Fast.\n\n2. Next.": "1. Step.\n\n    Tip:\n    Fast.\n\n2. Next.",
    "## Setup {#setup}\n\n[Get](a.md){ .button target=_blank }\n{: .wide }\nText.": "## Setup\n\n[Get](a.md)\nText.",
    '```python {test="skip"}\n--8<-- "a.py"\nx\n```\n\n--8<--\na.md\nb.md\n--8<--': "```python\nx\n```",
    "Use [`Field`][pkg.Field] or [`int`][].\n\n::: pkg.Field\n    options:\n      a: 1": "Use `Field` or `int`.",
    "/// version-added | v2.1\nAliases.\n///": "Added in version v2.1: Aliases.",
    "::::info[Read *this*]\n\n:::danger\nHot.\n:::\n\n::::\nAfter.": "Read *this*\n\nDanger:\nHot.\n\nAfter.",
    "::: tip Shortcut\nPress it.\n:::": "Shortcut\n\nPress it.",
    "> [!WARNING]\n> Hot.": "> Warning:\n> Hot.",
    "(start)=\n% Unseen\n````{note}\n:class: a\nSee {ref}`this <b>`, {func}`~a.f`.\n```sh\nls\n```\n````": (
        "Note:\nSee this, `f()`.\n```sh\nls\n```"
    ),
    "```{code-block} py\n---\ncaption: |\n  a.py\n---\nx\n```\n```{toctree}\na\n```": "a.py\n\n```py\nx\n```",
    ":::{envvar} HOME\nWhere.\n:::": "`HOME`\n\nWhere.",
    "```{list-table}\n:header-rows: 1\n* - A\n  - B\n* - 1\n  - 2\n    more\n```": (
        "| A | B |\n| --- | --- |\n| 1 | 2 more |"
    ),
    '```{csv-table}\n:header: A, B\n1, "2, 3"\n```': "| A | B |\n| --- | --- |\n| 1 | 2, 3 |",
    "```{eval-rst}\n.. versionadded:: 2\n```": "Added in version 2.",
    "```{r, echo=FALSE}\n# sum\n```\n\n```{r}\n# mean\n```": "```r\n# sum\n```\n\n```r\n# mean\n```",
    "{{< note >}}\nOne.\n{{< /note >}}\n\n{{% alert color='x' title=\"Mind\" %}}Two.{{% /alert %}}": (
        "Note:\nOne.\n\nMind\n\nTwo."
    ),
    '{{< tabs >}}\n  {{% tab name="Linux" %}}\n      Use apt.\n  {{% /tab %}}\n{{< /tabs >}}': "Linux:\nUse apt.",
    '{{< highlight go "linenos=table" >}}\n# a\n{{< /highlight >}}': "```go\n# a\n```",
    "Run {{< highlight sh >}}ls{{< /highlight >}}.": "Run `ls`.",
    '[A]({{< ref "a.md#b" >}}) [C]({{% relref path="c" %}})': "[A](a.md#b) [C](c)",
    'A {{< glossary_tooltip text="Pod" term_id="pod" >}}.\n\n{{< youtube abc >}}': "A Pod.",
    '{{< figure src="a.png"\n  caption="The flow" />}}': "The flow",
    "A{{< comment >}}Unseen{{< /comment >}} {{</* b */>}} `{{%/* c */%}}`": "A {{< b >}} `{{% c %}}`",
    '---\nv: 1.2\n---\n```\n{{< param "v" >}} {{</* a */>}} {{< b >}}\n```': "```\n1.2 {{< a >}} {{< b >}}\n```",
}
PLAIN = [
    "```\n!!! note\n    ```\n    a\n    ```\n!!! tip\n```",
    "Run:\n\n    kubectl get pod -o jsonpath={.status.phase}",
    "```\n!!! note\n    a\n:::tip\n## A {#b}\n{ref}`c`\n```",
    "Text.\n\n    !!! note\n        a",
    "!!! Never do this\n\n??? who knows",
    "/// a comment of Rust's\n\n::: ::: :::",
    "a[i][j.k], [text][a.b], {x=1} and $f(x){a=1}$ in ${HOME}`pwd`\n\n[a.b]: c",
    "## GET /users/{id}\n\n% of sales\n\n{{ .Values.name }}",
    "Above\n\n--8<--\n\nBelow",
]


@pytest.mark.parametrize(("source", "shown"), [*ROLES.items(), *SPHINX.items()])
def test_sphinx_reads_as_built(text, source, shown):
    assert text(source, "a.rst") == shown


@pytest.mark.parametrize(("source", "shown"), MARKDOWN.items())
def test_markdown_reads_as_built(text, source, shown):
    assert text(source, "a.md") == shown


@pytest.mark.parametrize("source", PLAIN)
def test_what_only_looks_like_such_markup_stays(text, source):
    assert text(source, "a.md") == source


def test_mdx_has_admonitions(text):
    assert text("<Tab>\n  :::note\n  Mind.\n  :::\n</Tab>", "a.mdx") == "Note:\nMind."


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("a.rst", ".. include:: PATH"),
        ("a.rst", ".. literalinclude:: PATH"),
        ("a.rst", ".. csv-table::\n   :file: PATH"),
        ("a.rst", ".. raw:: html\n   :file: PATH"),
        ("a.md", "```{include} PATH\n```"),
        ("a.md", "```{eval-rst}\n.. include:: PATH\n```"),
        ("a.md", '--8<-- "PATH"'),
        ("a.md", '{{% include "PATH" %}}'),
    ],
)
def test_no_other_file_is_read(text, tmp_path, name, source):
    (tmp_path / "other").write_text("Salaries")
    assert text(f"Text.\n\n{source.replace('PATH', str(tmp_path / 'other'))}", name) == "Text."


@pytest.mark.parametrize(
    ("name", "source", "shows_all"),
    [
        ("a.rst", ".. todo:: Secret", False),
        ("a.rst", ".. toctree::\n\n   a", True),
        ("a.md", "{{< comment >}}Secret{{< /comment >}}", False),
        ("a.md", "(a)=\n% Secret", False),
        ("a.md", "!!! note\n    <!-- Secret -->", False),
        ("a.md", "<!--\n```{toctree}\nSecret\n-->", False),
    ],
)
def test_remarks_count_as_hidden(parse, name, source, shows_all):
    parsed = parse(f"Seen\n\n{source}".encode(), name)
    assert (parsed.shows_all, "Secret" in parsed.text) == (shows_all, False)


@pytest.mark.parametrize(
    ("name", "banner"),
    [
        ("a.md", "!!! warning Deprecated\n    Look elsewhere."),
        ("a.md", '!!! danger "Deprecated"\n\n    Look elsewhere.'),
        ("a.md", ":::caution\nThis page is deprecated.\n:::"),
        ("a.md", "> [!CAUTION]\n> Deprecated."),
        ("a.md", '{{% alert title="Deprecated" %}}\nLook elsewhere.\n{{% /alert %}}'),
        ("a.rst", ".. danger:: Deprecated."),
    ],
)
def test_a_banner_still_marks_its_page(text, name, banner):
    assert "status" in read_head(None, text(f"{banner}\n\nThe rate is 5.", name))


def test_a_deprecated_function_does_not_mark_its_page(text):
    assert "status" not in read_head(None, text(".. function:: f()\n\n   .. deprecated:: 3.1\n      Use g.", "a.rst"))


def test_long_lines_and_deep_blocks_are_read_whole(text):
    assert text("word *a " * 5_000, "a.rst").count("word") == 5_000
    nested = "".join(f"{'    ' * depth}!!! note\n" for depth in range(1_100))
    assert text(f"{nested}{'    ' * 1_100}End.", "a.md").endswith("\n\nNote:\nEnd.")
    assert text("{{< a >}}" * 50_000 + "End. " + "{{< b " * 50_000, "a.md").startswith("End. {{< b")


@pytest.mark.parametrize(
    ("top", "title"),
    [
        ("PEP: 8\nTitle: Style for\n  ``Python`` code\nAuthor: A,\n        B\nPost-History:", "Style for Python code"),
        (".. A licence.\n\n:Author: A\n:Title: Style", "Style"),
        ("Title: 1. Style", "1. Style"),
        ("PEP: 8\nTitle:", "Abstract"),
        ("Fill in the form.\nTitle: Dr", "Abstract"),
        ("Title: a guide\n==============", "Title: a guide"),
    ],
)
def test_a_header_field_is_the_title(parse, top, title):
    assert parse(f"{top}\n\nAbstract\n========\n\nTitle: Other".encode(), "a.rst").title == title


@pytest.mark.parametrize(
    ("unit", "times", "reason"), [("*a ", 10_100, "corrupt.*10,000 errors"), ("a", 2**24 + 1, "too large.*16 MiB")]
)
def test_rst_that_would_take_long_is_refused(text, unit, times, reason):
    with pytest.raises(ParseError, match=reason):
        text(unit * times, "a.rst")


def test_a_label_outlives_the_comment_under_it(text):
    assert text("!!! warning\n    <!-- One\n    two -->\n    Hot.", "a.md").split() == ["Warning:", "Hot."]
