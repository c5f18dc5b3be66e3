"""Runs Prometheus on loopback, in the foreground, for the service that is running on a data folder."""

import argparse
import json
import os
import shutil
import sys
from pathlib import Path
from urllib.parse import urlsplit

from freshline.client import Client
from freshline.client.discovery import live_url


def prepare(data: Path, url: str) -> Path:
    """Fills the folder that Prometheus runs from. Its token is made once, and is good for reading status alone."""
    folder = data / "prometheus"
    folder.mkdir(0o700, exist_ok=True)
    for name in ("prometheus.yml", "alerts.yml"):
        shutil.copy(Path(__file__).with_name(name), folder)
    (folder / "freshline-targets.json").write_text(json.dumps([{"targets": [urlsplit(url).netloc]}]))
    if not (token := folder / "operator.token").exists():
        with Client(url, (data / "admin.token").read_text()) as client:
            token.write_text(client.create_token(["operator"]).token)
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=os.environ.get("FRESHLINE_DATA", ".freshline"))
    parser.add_argument("--port", type=int, default=9090, help="by default 9090, where Ray's dashboard looks")
    args = parser.parse_args()
    if not (program := shutil.which("prometheus")):
        sys.exit("Prometheus is not installed; on Debian, run `apt-get install prometheus`")
    if not (url := live_url(args.data)):
        sys.exit(f"no service is running on {args.data}; start `freshline up`, or name its data folder")
    folder = prepare(args.data, url)
    places = [f"--config.file={folder / 'prometheus.yml'}", f"--storage.tsdb.path={folder / 'series'}"]
    os.execv(program, [program, *places, f"--web.listen-address=127.0.0.1:{args.port}"])


if __name__ == "__main__":
    main()
