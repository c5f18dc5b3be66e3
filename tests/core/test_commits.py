"""A git commit that no scan saw is a revision, and was never served."""

from datetime import UTC, datetime

import pytest

from freshline_core.audit.erasure.erase import erase
from freshline_core.audit.erasure.retention import expire
from freshline_core.audit.history import history
from freshline_core.audit.integrity.verify import verify
from freshline_core.audit.outdated import feed
from freshline_core.clock import to_datetime
from freshline_core.config import RetentionConfig
from freshline_pipelines.connectors.common.files.source import refuse_if_large
from tests.core.test_changes import AUDITOR, ask
from tests.core.test_editions import changes
from tests.core.world import TENANT
from tests.pipelines.repositories import commit, git


def rate(pence):
    return f"The mileage rate for staff who drive their own car is {pence} pence."


@pytest.fixture
def edit(tmp_path):
    return lambda month, files: commit(tmp_path / "root", files, at=f"2025-{month:02}-01T00:00:00+00:00")


def story(world):
    return [(each.changed_at[:7], each.before, each.after) for each in ask(world, AUDITOR).changes][::-1]


def served(world, **fields):
    return [each.text for each in world.search("mileage rate", **fields).evidence]


def test_each_commit_between_two_scans_is_a_revision_with_its_own_time(world, edit):
    edit(1, {"a.md": rate(40)})
    scanner = world.declare("docs", kind="git", url="root")
    scanner.scan()
    before = world.clock()
    for month, pence in ((2, 41), (3, 42), (4, 40)):
        edit(month, {"a.md": rate(pence)})
    scanner.scan()
    scanner.scan()
    assert story(world) == [
        ("2025-01", None, rate(40)),
        ("2025-02", rate(40), rate(41)),
        ("2025-03", rate(41), rate(42)),
        ("2025-04", rate(42), rate(40)),
    ]
    moments = {to_datetime(before), *(each.at for each in ask(world, AUDITOR).changes[:3])}
    assert [served(world, as_of=each) for each in moments] == [[rate(40)]] * 2
    assert verify(world.ledger, world.store).damage == []


@pytest.mark.parametrize(("most", "months"), [(0, [4]), (1, [3, 4]), (100, [2, 3, 4])])
def test_history_is_imported_as_far_back_as_the_file_had_that_path(world, edit, tmp_path, most, months):
    edit(1, {"private/a.md": rate(39)})
    git(tmp_path / "root", "mv", "private/a.md", "a.md")
    for month in (2, 3, 4):
        edit(month, {"a.md": rate(month)})
    before = world.clock()
    manifest = world.declare("docs", kind="git", url="root", import_commits=most).scan()
    assert manifest.added == 1 and served(world) == [rate(4)]
    assert [(month, after) for month, _, after in story(world)] == [(f"2025-0{each}", rate(each)) for each in months]
    assert all(each.at >= to_datetime(before) for each in ask(world, AUDITOR).changes)


def test_imported_history_counts_from_its_own_times_and_a_late_push_from_its_scan(world, edit):
    def months(**period):
        pages = [ask(world, AUDITOR, query=query, **period) for query in (None, "mileage rate")]
        assert all(world.replay(each).identical for each in pages)
        listed, matched = (sorted(int(each.changed_at[5:7]) for each in page.changes) for page in pages)
        assert listed == matched
        return listed

    def first_of(month):
        return datetime(2025, month, 1, tzinfo=UTC)

    for month in (1, 2, 3, 4):
        edit(month, {"ab"[month % 2] + ".md": rate(month)})
    before, scanner = world.clock.moment(), world.declare("docs", kind="git", url="root", import_commits=5)
    scanner.scan()
    polled = world.clock.moment()
    edit(5, {"a.md": rate(5)})
    scanner.scan()
    assert (months(since=first_of(3)), months(until=first_of(3))) == ([3, 4, 5], [1, 2])
    assert (months(since=first_of(2), until=first_of(4)), months(until=before)) == ([2, 3], [1, 2, 3, 4])
    assert months(since=before) == months(since=polled) == [5]


def test_an_answer_dates_an_imported_change_by_its_commit(world, edit):
    for month in (1, 2):
        edit(month, {"a.md": rate(month)})
    world.declare("docs", kind="git", url="root", import_commits=5, history="readers").scan()
    assert "changed on 2025-02-01" in world.search("How has the mileage rate changed?", answer=True).answer.text


@pytest.mark.parametrize("step", [1, 2_000])
@pytest.mark.parametrize(
    ("between", "last", "told"),
    [
        (rate(41), rate(40), []),
        (f"WITHDRAWN\n\n{rate(40)}", rate(40), []),
        (rate(41), rate(42), ["edited"]),
        (f"WITHDRAWN\n\n{rate(41)}", f"WITHDRAWN\n\n{rate(40)}", ["superseded"]),
    ],
)
def test_the_feed_goes_by_what_a_scan_left(world, edit, monkeypatch, step, between, last, told):
    monkeypatch.setattr(feed, "_STEP_ENDS", step)
    edit(1, {"a.md": rate(40)})
    scanner = world.declare("docs", kind="git", url="root")
    scanner.scan()
    result = world.search("mileage rate")
    edit(2, {"a.md": between})
    edit(3, {"a.md": last})
    scanner.scan()
    assert changes(world, result) == (told, told)
    edit(4, {"a.md": rate(50)})
    scanner.scan()
    assert changes(world, result)[1] == (told or ["edited"])


def test_a_file_that_takes_the_path_of_another_does_not_take_its_commits(world, edit, tmp_path):
    edit(1, {"keep.md": "Other."})
    scanner = world.declare("docs", kind="git", url="root")
    scanner.scan()
    edit(2, {"a.md": rate(1), "b.md": "Dogs are welcome."})
    git(tmp_path / "root", "mv", "a.md", "a.zip")
    git(tmp_path / "root", "rm", "b.md")
    edit(3, {})
    edit(4, {"a.md": rate(2), "b.md": "Cats are welcome."})
    scanner.scan()
    assert {after for *_, after in story(world)} == {"Other.", rate(2), "Cats are welcome."}


def test_an_earlier_commit_is_not_served_in_place_of_one_that_is_refused(world, edit):
    secret = "Account 4929 1177 3021 8846 belongs to the claimant in case 2025/1183, who lives in flat 7."
    edit(1, {"secret.md": secret, "keep.md": "Other."})
    scanner = world.declare("docs", kind="git", url="root")
    scanner.scan()
    erase(world.ledger, world.store, TENANT, "docs", "secret.md")
    scanner.scan()
    edit(2, {"refused.md": rate(1), "broken.docx": "No zip.", "mended.md": secret})
    edit(3, {"refused.md": secret, "broken.docx": "Still none.", "mended.md": rate(3)})
    scanner.scan()
    assert served(world) == [rate(3)]
    assert {after for *_, after in story(world)} == {"Other.", rate(3)}


def test_a_scan_that_is_sent_twice_records_each_commit_once(world, edit, monkeypatch):
    for month in (1, 2, 3):
        edit(month, {"a.md": rate(month)})
    scanner, submit = world.declare("docs", kind="git", url="root", import_commits=5), world.ingest.committer.submit
    monkeypatch.setattr(world.ingest.committer, "submit", lambda *work: submit(*work) and submit(*work))
    scanner.scan()
    assert [after for *_, after in story(world)] == [rate(1), rate(2), rate(3)]


@pytest.mark.parametrize("most", [0, 1])
@pytest.mark.parametrize("between", ["outage", "reconcile", "large file"])
def test_commits_are_kept_though_the_last_scan_left_no_cursor(world, edit, tmp_path, monkeypatch, most, between):
    monkeypatch.setattr(refuse_if_large, "__defaults__", (100,))
    edit(1, {"a.md": rate(1)} | ({"large.md": "x" * 101} if between == "large file" else {}))
    scanner = world.declare("docs", kind="git", url="root", import_commits=most)
    scanner.scan()
    for month in (2, 3, 4):
        edit(month, {"a.md": rate(month)})
    if between == "outage":
        (tmp_path / "root").rename(tmp_path / "away")
        assert not scanner.scan().complete and not scanner.scan().complete
        (tmp_path / "away").rename(tmp_path / "root")
    scanner.reconcile(5) if between == "reconcile" else scanner.scan()
    assert [after for *_, after in story(world)] == [rate(1), rate(2), rate(3), rate(4)]


def test_commits_made_under_narrower_access_are_not_given_to_new_readers(world, edit):
    settings = {"kind": "git", "url": "root", "history": "readers", "import_commits": 5}
    edit(1, {"a.md": rate(1)})
    world.declare("docs", **settings, allow=["hr"]).scan()
    edit(2, {"a.md": rate(2)})
    edit(3, {"a.md": rate(3)})
    world.declare("docs", **settings).scan()
    assert served(world) == [rate(3)] and rate(2) not in {each.after for each in ask(world).changes}


def test_a_force_push_does_not_import_history_again(world, edit, tmp_path):
    for month in (1, 2, 3):
        edit(month, {"a.md": rate(month)})
    scanner = world.declare("docs", kind="git", url="root", import_commits=5)
    scanner.scan()
    commit(tmp_path / "root", {"a.md": rate(4)}, "--amend")
    scanner.scan(force=True)
    assert [after for *_, after in story(world)] == [rate(1), rate(2), rate(3), rate(4)]


def test_a_branch_that_merges_the_ref_and_takes_its_place_undoes_nothing(world, edit, tmp_path):
    root, text = tmp_path / "root", "{}\n\nOne.\n\nTwo.\n\n{}\n".format
    edit(1, {"a.md": text(rate(1), "Dogs.")})
    git(root, "checkout", "-qb", "side")
    edit(2, {"a.md": text(rate(1), "Cats.")})
    git(root, "checkout", "-q", "main")
    edit(3, {"a.md": text(rate(3), "Dogs.")})
    scanner = world.declare("docs", kind="git", url="root")
    scanner.scan()
    git(root, "checkout", "-q", "side")
    git(root, "merge", "-q", "--no-edit", "main")
    scanner.scan()
    assert len(story(world)) == 2 and rate(1) not in str(story(world))


def test_neither_a_link_nor_a_change_of_mode_is_a_revision(world, edit, tmp_path):
    edit(1, {"keep.md": "Other."})
    (file := tmp_path / "root/a.md").symlink_to("private/merger-plan.md")
    edit(2, {})
    file.unlink()
    edit(3, {"a.md": rate(3)})
    file.chmod(0o755)
    edit(4, {})
    assert world.declare("docs", kind="git", url="root", import_commits=5).scan().added == 2
    assert sorted(after for *_, after in story(world)) == ["Other.", rate(3)]


def test_an_earlier_commit_is_not_served_when_the_twin_of_an_erased_file_is_put_back(world, edit):
    secret = "Account 4929 1177 3021 8846 belongs to the claimant in case 2025/1183, who lives in flat 7."
    edit(1, {"secret.md": secret, "twin.md": secret})
    scanner = world.declare("docs", kind="git", url="root")
    scanner.scan()
    erase(world.ledger, world.store, TENANT, "docs", "secret.md")
    scanner.scan()
    edit(2, {"twin.md": rate(2)})
    edit(3, {"twin.md": secret})
    scanner.scan()
    assert world.texts(None, filters={}) == [secret]


def test_history_gives_an_earlier_commit_no_time_of_being_served(world, edit):
    for month in (1, 2, 3):
        edit(month, {"a.md": rate(month)})
    world.declare("docs", kind="git", url="root", import_commits=5).scan()
    world.serve()
    commits = [each for each in history(world.ledger, TENANT, "docs", "a.md").events if each.kind == "committed"]
    assert [bool(each.clocks.served_at) for each in commits] == [False, False, True]
    assert world.embed() == 1 and world.compact() and served(world) == [rate(3)]
    assert verify(world.ledger, world.store).damage == []


def test_earlier_commits_expire_and_are_erased_with_their_file(world, edit):
    for month in (1, 2, 3):
        edit(month, {":a b.md": rate(month), "b\t.md": rate(month + 10)})
    world.declare("docs", kind="git", url="root", import_commits=5).scan()
    erase(world.ledger, world.store, TENANT, "docs", "b\t.md")
    world.purge()
    assert [after for *_, after in story(world)] == [rate(1), rate(2), rate(3)]
    world.compact()
    world.clock.advance(100)
    expire(world.ledger, world.store, RetentionConfig(old_text=50), TENANT)
    assert rate(2) not in str(story(world)) and verify(world.ledger, world.store).damage == []
