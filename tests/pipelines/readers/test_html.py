import pytest

from tests.pipelines.files import archive


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        (
            "10<sup>5</sup>, x<sup>n+1</sup>, H<sub>2</sub>O, 1<sup>st</sup>, $9<sup><a>[2]</a></sup>",
            "10^5, x^(n+1), H₂O, 1st, $9[2]",
        ),
        ('10<span style="vertical-align: super">5</span>', "10^5"),
        ("<style>.was { text-decoration: line-through }</style><b class=was>9</b> <del>8 </del>6", "~~9~~ ~~8~~ 6"),
        ("<math><mfrac><mi>a</mi><msup><mi>b</mi><mn>2</mn></msup></mfrac></math>", r"$\frac{a}{b^{2}}$"),
        ("<input type=checkbox checked>Gas <input type=checkbox>Oil", "[x] Gas [ ] Oil"),
        (
            "Quay <select><option>North<option selected>South</select><input value=7><input type=hidden value=8>",
            "Quay South 7",
        ),
        (
            '<img alt=Yes> <svg><title>No</title></svg> <i aria-label=Maybe></i> <img alt="a.png">',
            "Yes No Maybe",
        ),
        ("<ol type=a start=2><li>Two<li value=5>Five<ul><li>Inner</ul></ol>", "- b. Two\n- e. Five\n  - Inner"),
        ("<ruby>東<rt>とう</rt></ruby>京", "東京"),
        ('<pre><code class="language-sh">if x\n  <b>y</b></code></pre>', "```sh\nif x\n  y\n```"),
        ("<h2>Fees<a href=#fees>#</a></h2>", "## Fees"),
        ("<p># not a heading", r"\# not a heading"),
        ('Seen<p style="display:none">No</p><p hidden>No</p><font color=white>No</font>', "Seen"),
        ("<style>.x{display:none} @media print{.y{display:none}}</style><p class=x>No<p class=y>Seen", "Seen"),
        ("<details><summary>Dogs?</summary>On a lead.</details>", "Dogs?\n\nOn a lead."),
        ('<button>Dogs?</button><div style="display:none">On a lead.</div>', "Dogs?\n\nOn a lead."),
        (
            "<div role=tablist><a role=tab id=t>Mac</a></div><div role=tabpanel aria-labelledby=t hidden>Brew",
            "Mac:\n\nBrew",
        ),
        (
            "<p>Wiring</p><aside>Switch off first.</aside><aside><a href=/>Other pages</a></aside>",
            "Wiring\n\nSwitch off first.",
        ),
        ("<div role=alert>Withdrawn.</div><div>Log in</div><main>Wiring</main>", "Withdrawn.\n\nWiring"),
        (
            '<div class="top-menu"><a href=/>Home</a></div><p id=cookie-banner>OK?<div class=menu>Soup',
            "Soup",
        ),
        ('$40<a class=footnote-ref>2</a>, 10<span style="vertical-align:.5em">6</span>', "$40^2, 10^6"),
        ('m<span style="position:relative;top:-.5em;font-size:70%">2</span>', "m^2"),
        ("1<sup>1</sup>&frasl;<sub>2</sub> cups", "1 1/2 cups"),
        ('<p style="display:flex"><b>12</b><b>50</b><p>4<b style="display:block">20</b>', "12 50\n\n4 20"),
        ("<style>@media screen{b{text-decoration:line-through}}</style><b>9</b>", "~~9~~"),
        (
            r'<style>b:before{content:"\2713"} i::after{content:"»"}</style><b>Parking</b> <i>here</i>',
            "✓ Parking here",
        ),
        (
            '<style>ol{counter-reset:n} li:before{counter-increment:n;content:counters(n,".")}</style>'
            "<ol><li>Rent<ol><li>Due</ol><li>End<ol><li>Notice<li>Keys",
            "- 1 Rent\n  - 1.1 Due\n- 2 End\n  - 2.1 Notice\n  - 2.2 Keys",
        ),
        ("<img title=Yes> <b role=img aria-label=No></b> <span aria-label=Maybe>?</span>", "Yes No Maybe"),
        ("Size <select><option>Small<option>Large</select><select><option value=''>Choose</select>", "Size Small"),
        ("<p><button>More</button></p><div id=a>Apt</div><div id=b hidden>Brew</div>", "More\n\nApt\n\nBrew"),
        ("<dl><dt>Dogs<dd hidden>On a lead.</dl>", "Dogs\n\nOn a lead."),
        ("<div><b>Warning:</b> gas off.</div><main>Fit it.</main>", "Warning: gas off.\n\nFit it."),
        ("<div><a href=a>Home</a> <a href=b>News</a> <a href=c>Help</a></div><h1>Bins</h1>", "# Bins"),
        (
            "<table><tr><td colspan=2>Club<tr><td>Home<td>The fair is on the third of June</table>",
            "Club\n\nHome\n\nThe fair is on the third of June",
        ),
        ("<ul class=nav><li><a data-toggle=tab href=#a>Mac</a></ul><div class=tab-pane>Brew</div>", "Mac:\n\nBrew"),
        ("<style>#a{display:block} .b{display:none}</style><p id=a class=b>Seen<p class=b>No", "Seen"),
        ("<div>" * 1_000 + "Deep", "Deep"),
    ],
    ids=lambda value: value[:30],
)
def test_a_page_reads_as_it_looks(text, markup, expected):
    assert text(markup, "a.html") == expected


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("<tr><th>A<th>B<th>C<tr><td rowspan=2>1<td colspan=2>2<tr><td><td>3|4", "A | B | C\n1 | 2 | 2\n1 | | 3\\|4"),
        (
            "<tr><th rowspan=2>Quay<th colspan=2>Fee<tr><th>Day<th>Week<tr><td>N<td>1<td>5",
            "Quay | Fee Day | Fee Week\nN | 1 | 5",
        ),
        (
            "<tr><td>Shift<td>Staff<tr><td>Late<td><table><tr><td>Cook<td>2<tr><td>Mate<td>3</table>",
            "Shift | Staff\nLate | Cook, 2; Mate, 3",
        ),
        ("<tr><td>Day<td>Jobs<tr><td>Mon<td><ul><li>Sweep<li>Paint</ul>", "Day | Jobs\nMon | Sweep; Paint"),
        ("<tr><td>Part<td hidden>Cost<td>Price<tr><td>Oar<td hidden>3<td>9", "Part | Price\nOar | 9"),
    ],
)
def test_cells_keep_their_columns(text, rows, expected):
    header, _, *body = text(f"<table>{rows}</table>", "a.html").split("\n")
    assert "\n".join(line[2:-2] for line in (header, *body)) == expected


def test_a_list_of_properties_has_no_header(text):
    assert text("<table><tr><th>Built<td>1902<tr><th>Length<td>9", "a.html").startswith("| | |\n| --- | --- |\n| Built")


def test_a_layout_table_is_prose(text):
    page = "<table><tr><td colspan=2>News<tr><td><h2>Fees</h2><p>Up.<td><h2>Dates</h2><p>May.</table>"
    assert text(page, "a.html") == "News\n\n## Fees\n\nUp.\n\n## Dates\n\nMay."


def test_a_letter_beside_a_menu_is_prose(text):
    page = "<table><tr><td colspan=2>Club<tr><td>Home<td><p>We race in May.<p>Bring a coat.</table>"
    assert text(page, "a.html") == "Club\n\nHome\n\nWe race in May.\n\nBring a coat."


def test_a_book_is_read_in_the_order_of_its_spine(parse):
    chapter = (
        '<html xmlns="http://www.w3.org/1999/xhtml"><head><title/><link href="s.css"/></head><body>{}</body></html>'
    )
    book = {
        "META-INF/container.xml": '<container><rootfile full-path="b/c.opf"/></container>',
        "b/c.opf": """<package><metadata><title>Tides</title></metadata><item id="a" href="a%201.xhtml"/>
            <item id="z" href="z.xhtml"/><item id="s" href="s.css"/>
            <itemref idref="z"/><itemref idref="a"/></package>""",
        "b/a 1.xhtml": chapter.format('<p>10<span class="up">5</span></p>'),
        "b/z.xhtml": chapter.format("<h1>First</h1>"),
        "b/s.css": ".up { vertical-align: super }",
    }
    assert parse(archive(book), "a.epub")[:2] == ("Tides", "# First\n\n10^5")
