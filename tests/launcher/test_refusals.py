"""What the launcher refuses before it starts anything."""

import re
import socket
import stat
import subprocess
import sys

import pytest

from freshline.errors import Conflict, Invalid, Unavailable
from freshline_cluster.launcher import attach, exclusive, local_ray
from freshline_cluster.launcher.ports import claim_block, claim_port
from tests.running import FRESHLINE


def test_importing_the_launcher_does_not_import_ray():
    program = "import sys, freshline_cluster.launcher; print('ray' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False\n"


def test_a_folder_is_private_and_has_one_user_at_a_time(tmp_path):
    data = tmp_path / "new" / "data"
    with exclusive(data), pytest.raises(Conflict, match="already in use"), exclusive(data):
        pass
    with exclusive(data):
        assert stat.S_IMODE(data.stat().st_mode) == 0o700


def test_a_file_is_not_a_data_folder(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(Invalid, match="data folder"), exclusive(tmp_path / "file"):
        pass


def test_a_read_only_data_folder_is_named():
    program = """
import os, sys, tempfile
from freshline_serve.cli.operating import up
from freshline_serve import cli
from freshline_serve.cli.parser import build_parser
build_parser()
os.seteuid(os.geteuid() or 65_534)  # Root may write anywhere.
with tempfile.TemporaryDirectory(dir="/tmp") as folder:
    os.chmod(folder, 0o555)
    sys.exit(cli.main(["up", "--port=0", "--data", folder]))
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=120)
    assert done.returncode == 1
    assert re.fullmatch(r"freshline: cannot use /\S+ as the data folder: it is read-only.*\n", done.stderr)


def test_a_port_in_use_is_refused(tmp_path):
    with socket.create_server(("127.0.0.1", 0), reuse_port=True) as server:
        port = server.getsockname()[1]
        with pytest.raises(Conflict, match=f"port {port}"), local_ray(tmp_path, port):
            pass


def test_a_port_is_refused_while_another_instance_is_still_starting_on_it(tmp_path):
    with claim_block() as block, claim_port(block.fallback_proxy):  # noqa: SIM117
        with pytest.raises(Conflict, match="cannot listen"), local_ray(tmp_path, block.fallback_proxy):
            pass


def test_a_claimed_block_of_ports_is_not_given_out_again():
    with claim_block() as held:
        for _ in range(200):
            with claim_block() as other:
                assert other != held


@pytest.mark.parametrize("address", ["127.0.0.1", "127.0.0.1:port", "ray://127.0.0.1:10001"])
def test_a_malformed_address_is_named(address):
    with pytest.raises(Invalid, match="HOST:PORT"), attach(address, "127.0.0.1", 8000):
        pass


def test_an_address_where_nothing_listens_is_named():
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(Unavailable, match=address), attach(address, "127.0.0.1", 8000):
            pass


@pytest.mark.parametrize("command", [["verify"], ["rebuild"], ["backup", "copy"]])
def test_a_folder_without_a_ledger_may_have_one_in_postgresql(tmp_path, command):
    arguments = [*FRESHLINE, *command, "--data", tmp_path]
    done = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert (done.returncode, "if the ledger is in PostgreSQL" in done.stderr) == (1, True)
