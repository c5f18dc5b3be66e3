"""Which service a client finds, and where the admin token may go."""

import subprocess
import sys

import pytest

from freshline import Client
from freshline.client.discovery import announce
from freshline.errors import Conflict, Invalid, Unauthenticated, Unavailable

ANNOUNCE_AND_WAIT = """
import pathlib, sys
from freshline.client.discovery import announce
with announce(pathlib.Path(sys.argv[1]), sys.argv[2]):
    print(flush=True)
    sys.stdin.read()
"""


@pytest.fixture
def data_folder(tmp_path):
    def make(name):
        (folder := tmp_path / name).mkdir()
        (folder / "admin.token").write_text(f"admin-of-{name}\n")
        return folder

    return make


def token_sent(server, *args, **kwargs):
    with Client(*args, **kwargs) as client:
        client.heartbeat("s")
    return server.received.pop().headers["Authorization"].removeprefix("Bearer ")


def test_the_only_running_service_is_found_until_it_stops(server, data_folder):
    with announce(data_folder("one"), server.url):
        assert token_sent(server) == "admin-of-one"
    with pytest.raises(Unavailable, match="freshline up"):
        Client()


def test_several_services_are_named_and_one_can_be_chosen(start_server, data_folder, monkeypatch):
    one, two, here = start_server(), start_server(), start_server()
    with announce(data_folder("one"), one.url), announce(data_folder("two"), two.url):
        with pytest.raises(Conflict, match=rf"one \({one.url}\).*two \({two.url}\)"):
            Client()
        with announce(data_folder(".freshline"), here.url):
            assert token_sent(here) == "admin-of-.freshline"
            monkeypatch.setenv("FRESHLINE_DATA", "two")
            assert token_sent(two) == "admin-of-two"
            monkeypatch.setenv("FRESHLINE_URL", two.url)
            assert token_sent(one, data="one") == "admin-of-one"


def test_a_token_from_the_environment_replaces_the_admin_token(server, data_folder, monkeypatch):
    monkeypatch.setenv("FRESHLINE_TOKEN", "mine")
    with announce(data_folder("one"), server.url):
        assert token_sent(server) == "mine"
    monkeypatch.setenv("FRESHLINE_URL", server.url)
    assert token_sent(server) == "mine"


def test_the_admin_token_goes_only_to_its_own_service(start_server, data_folder):
    ours, other = start_server(), start_server()
    with announce(data := data_folder(".freshline"), ours.url):
        assert token_sent(ours, f"{ours.url}/") == "admin-of-.freshline"
        for folder in (None, data):
            with pytest.raises(Unauthenticated, match="FRESHLINE_TOKEN"):
                Client(other.url, data=folder)


def test_nothing_is_sent_to_the_port_of_a_killed_service(server, data_folder):
    data = data_folder("one")
    command = [sys.executable, "-c", ANNOUNCE_AND_WAIT, data, server.url]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        client = Client(retries=0)
        process.kill()
    assert (data / "service.json").exists()
    for attempt in (Client, lambda: Client(data=data), lambda: client.heartbeat("s")):
        with pytest.raises(Unavailable, match="no service is running"):
            attempt()
    assert server.received == []


def test_a_client_follows_its_service_to_another_port(start_server, data_folder):
    before, after, data = start_server(), start_server(), data_folder("one")
    with announce(data, before.url):
        client = Client()
    with announce(data, after.url), client:
        client.heartbeat("s")
    assert (len(before.received), len(after.received)) == (0, 1)


def test_a_state_folder_that_cannot_be_written_is_harmless(server, data_folder, tmp_path):
    (tmp_path / "state").write_text("a file is in the way")
    with announce(data := data_folder("one"), server.url):
        assert token_sent(server, data=data) == "admin-of-one"


def test_a_malformed_url_or_token_is_refused_without_quoting_the_token(server):
    with pytest.raises(Invalid, match="not a URL"):
        Client(server.url.removeprefix("http://"), "secret")
    with pytest.raises(Unauthenticated) as raised:
        Client(server.url, "secret\nmore")
    assert "secret" not in str(raised.value)
