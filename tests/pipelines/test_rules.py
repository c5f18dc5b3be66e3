"""Access that the configuration takes away is gone before any scan."""

import pytest

from freshline.errors import Conflict
from freshline_core.config import SourceConfig
from freshline_core.ledger.sources.policies import change_source, get_source
from freshline_pipelines.connectors.common.files import source as files
from freshline_pipelines.connectors.common.settings import digest
from freshline_pipelines.scanning import rules
from freshline_pipelines.scanning.scan import Scanner
from tests.core.world import TENANT
from tests.pipelines.scanning import Source, write

FOLDER = {"kind": "folder", "path": "docs"}
TABLE = {"kind": "table", "path": "rows.csv", "key": "id"}
EVERYTHING = {"a.md", "link.md", "pay/b.md"}


@pytest.fixture
def configure(world, tmp_path):
    write(tmp_path, {"docs/a.md": "Note a", "docs/pay/b.md": "Note b"})
    (tmp_path / "docs/link.md").symlink_to("pay/b.md")
    write(
        tmp_path, {"rows.csv": "id,title,who\n" + "".join(f"{n},Note {n},{'hr' if n else 'all'}\n" for n in range(9))}
    )

    def apply(source, **more):
        world.config = world.config.model_copy(update={"sources": {"s": SourceConfig(**source | more)}})
        rules.apply_config(world.ledger, world.config)
        return Scanner(world.ingest, world.config, "s")

    return apply


def seen(world, *principals):
    evidence = world.search("note", principals, min_relevance=0, k=20).evidence
    return {copy.id for each in evidence for copy in (each, *each.copies)}


@pytest.mark.parametrize(
    ("before", "after", "by_anyone", "by_hr"),
    [
        ({}, {"access": {"pay": ["hr"]}}, {"a.md"}, EVERYTHING),
        ({}, {"exclude": "pay"}, {"a.md"}, {"a.md"}),
        ({}, {"include": "a.md"}, {"a.md"}, {"a.md"}),
        ({}, {"allow": ["hr"]}, set(), EVERYTHING),
        ({"access": {"pay": ["hr"]}}, {"access": {"pay": ["board"]}}, {"a.md"}, {"a.md"}),
        ({"access": {"pay": ["hr"]}}, {"allow": ["board"]}, set(), set()),
        ({"access": {"pay": ["hr"]}}, {}, EVERYTHING, EVERYTHING),
    ],
)
def test_rules_for_files_hold_at_once_and_a_scan_agrees(world, configure, before, after, by_anyone, by_hr):
    configure(FOLDER, **before).scan()
    scanner = configure(FOLDER, **after)
    assert (seen(world), seen(world, "hr")) == (by_anyone, by_hr)
    manifest = scanner.scan()
    assert (manifest.complete, manifest.added, manifest.changed, manifest.removed) == (True, 0, 0, 0)


@pytest.mark.parametrize("order", [1, -1])
def test_nothing_is_open_between_the_old_rules_and_the_new(world, configure, monkeypatch, order):
    before, after = [{"allow": ["hr"]}, {"access": {"pay": ["hr"]}}][::order]
    configure(FOLDER, **before).scan()
    declare, meanwhile = rules.declare_sources, set()

    def watched(*arguments):
        meanwhile.update(seen(world))
        declare(*arguments)
        meanwhile.update(seen(world))

    monkeypatch.setattr(rules, "declare_sources", watched)
    configure(FOLDER, **after)
    assert meanwhile == {"a.md"}


def test_a_link_that_is_gone_is_not_opened_by_the_rules_for_its_own_path(world, configure, tmp_path):
    configure(FOLDER, access={"pay": ["hr"]}).scan()
    (tmp_path / "docs/link.md").unlink()
    configure(FOLDER, access={"pay": ["hr"], "a.md": ["hr"]})
    assert seen(world) == set()


def test_a_change_that_was_interrupted_is_finished_by_the_next_start(world, configure, monkeypatch):
    configure(FOLDER).scan()
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(rules.LocalCommitter, "submit", lambda *_: 1 / 0)
        configure(FOLDER, exclude="pay")
    configure(FOLDER, exclude="pay")
    assert seen(world) == {"a.md"}


def test_a_file_that_is_refused_changes_no_source(world, configure):
    configure(FOLDER).scan()
    world.source("pushed")
    sources = {"s": SourceConfig(**FOLDER, exclude="pay"), "pushed": SourceConfig(**FOLDER)}
    with pytest.raises(Conflict):
        rules.apply_config(world.ledger, world.config.model_copy(update={"sources": sources}))
    assert seen(world) == EVERYTHING


def test_a_scan_under_the_old_rules_commits_nothing_more(world, configure, monkeypatch):
    old = configure(FOLDER)
    listing = old.connector.list

    def overtaken(*arguments):
        configure(FOLDER, access={"pay": ["hr"]})
        return listing(*arguments)

    monkeypatch.setattr(old.connector, "list", overtaken)
    assert (old.scan().complete, old.scan().complete, old.update(["pay/b.md"]), seen(world)) == (
        False,
        False,
        False,
        set(),
    )
    assert configure(FOLDER, access={"pay": ["hr"]}).scan().added == 3


def test_a_new_access_column_suspends_the_source_until_a_scan_completes(world, configure, tmp_path):
    configure(TABLE).scan()
    configure(TABLE, metadata={"team": "legal"})
    assert len(seen(world)) == 9
    scanner = configure(TABLE, columns={"allow": "who"})
    (tmp_path / "rows.csv").rename(tmp_path / "away.csv")
    assert (scanner.scan().complete, seen(world, "all")) == (False, set())
    (tmp_path / "away.csv").rename(tmp_path / "rows.csv")
    assert (scanner.scan().complete, seen(world, "all")) == (True, {"0"})


def test_a_narrower_scope_is_not_held_as_a_mass_removal(world, configure, tmp_path):
    configure(TABLE).scan()
    write(tmp_path, {"public.csv": "id,title,who\n0,Note 0,all\n"})
    assert (configure(TABLE, path="public.csv").scan().removed, seen(world)) == (8, {"0"})


@pytest.mark.parametrize(("source", "more", "count"), [(FOLDER, {"exclude": "pay"}, 1), (TABLE, {"ignore": "who"}, 9)])
def test_data_without_a_digest_gets_what_can_be_applied_and_is_not_suspended(world, configure, source, more, count):
    configure(source).scan()
    change_source(world.ledger, TENANT, "s", lambda policy: policy.model_copy(update={"rules": None}))
    configure(source, **more)
    assert (len(seen(world)), get_source(world.ledger, TENANT, "s").policy.suspended) == (count, False)


@pytest.mark.parametrize(
    ("pattern", "matched", "other"),
    [
        ("[HR] Pay/**", ["[HR] Pay/a.md", "H Pay/a.md"], "HR Pay/a.md"),
        ("[HR] Pay", ["x/[hr] pay/a.md"], "Pay/a.md"),
        ("[HR] Pay/*.md", ["[HR] Pay/a.md"], "[HR] Pay/a.txt"),
        ("[HR] Pay (old)/[0-9]*.{md,txt}", ["[HR] Pay (old)/1.md", "[HR] Pay (old)/2.txt"], "[HR] Pay (old)/a.md"),
        ("{Pay, leave}/*.{md,txt}", ["{Pay, leave}/a.txt", "Pay/a.md"], "leave/a.md"),
        ("{[HR] Pay,[HR, Legal] Cases}/**", ["[HR] Pay/a.md", "[HR, Legal] Cases/a.md"], "Pay/a.md"),
        ("{2020..2022}/[!] *", ["{2020..2022}/[!] a.md", "2021/[!] a.md"], "2023/[!] a.md"),
        ("[[HR]] {a,{b,c}}/*(1).md", ["[[HR]] {a,{b,c}}/x(1).md", "[[HR]] c/x(1).md"], "[[HR]] c/1.md"),
        ("[0-9]" * 14 + ".md", ["20260102030405.md"], "2026.md"),
    ],
)
def test_a_rule_also_matches_its_literal_spelling(tmp_path, pattern, matched, other):
    write(tmp_path / "docs", dict.fromkeys([*matched, other], "Note"))

    def listed(**rule):
        source = Source(tmp_path, **FOLDER, **rule)
        source.scan()
        return {id_: item.allow for id_, item in source.items.items()}

    assert listed(access={pattern: ["hr"]}) == {other: None, **dict.fromkeys(matched, ("hr",))}
    assert ({*listed(include=pattern)}, {*listed(exclude=pattern)}) == ({*matched}, {other})


def test_a_rule_that_matches_no_file_is_named_in_the_status(world, configure, tmp_path):
    write(tmp_path, {"docs/drafts/c.md": "Note c"})
    rules = {"access": {"pay": ["hr"], "pya/**": ["hr"]}, "include": ["*.md", "*.pdf"], "exclude": ["drafts", "old"]}
    assert configure(FOLDER, **rules).scan().complete
    named = [warning.partition(" matches no file")[0] for warning in world.status("s").warnings]
    assert named == ['access: "pya/**"', 'include: "*.pdf"', 'exclude: "old"']


def test_what_an_earlier_version_left_open_is_closed_at_the_start(world, configure, tmp_path, monkeypatch):
    write(tmp_path, {"docs/[HR] Pay/c.md": "Note c", "docs/#recycle/d.md": "Note d"})
    with monkeypatch.context() as patch:
        patch.setattr(files.Rules, "wants", lambda *_: True)
        patch.setattr(files, "_DISCARDED", files._UNSTORABLE, raising=False)
        configure(FOLDER).scan()
    access = {"[HR] Pay/**": ["hr"]}
    as_then = f"{digest(('folder', {'path': 'docs'}))} {digest({'access': access})}"
    change_source(world.ledger, TENANT, "s", lambda policy: policy.model_copy(update={"rules": as_then}))
    assert len(seen(world)) == 5
    configure(FOLDER, access=access)
    assert (seen(world), seen(world, "hr")) == (EVERYTHING, {*EVERYTHING, "[HR] Pay/c.md"})


@pytest.mark.parametrize(
    "bin_",
    [
        "#recycle",
        "@Recycle",
        "$RECYCLE.BIN/S-1-5-21-7",
        "share/$Recycle.Bin",
        "RECYCLER",
        "Network Trash Folder",
        "#snapshot/GMT+01-2026.01.02",
        "~snapshot/hourly.0",
        "@Recently-Snapshot",
        ".Trash-1000/files",
    ],
)
def test_a_file_that_is_moved_into_a_recycle_bin_is_deleted(tmp_path, bin_):
    kept = ["recycle/a.md", "trash/a.md", "recycled/a.md", "snapshots/a.md", "Recycle Bin.md"]
    write(tmp_path / "docs", dict.fromkeys([*kept, "b.md"], "Note"))
    source = Source(tmp_path, **FOLDER)
    source.scan()
    (tmp_path / "docs" / bin_).mkdir(parents=True)
    (tmp_path / "docs/b.md").rename(tmp_path / "docs" / bin_ / "b.md")
    assert (source.scan(), {*source.items}) == ((set(), {"b.md"}), {*kept})
