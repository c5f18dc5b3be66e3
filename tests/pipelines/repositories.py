import os
import subprocess

from tests.pipelines.scanning import write


def git(root, *arguments, at="2026-01-02T03:04:05+08:00"):
    environment = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_COMMITTER_DATE": at}
    command = ["git", "-C", root, "-c", "user.name=Test", "-c", "user.email=test@example.com", *arguments]
    return subprocess.check_output(command, env=environment, text=True).strip()


def commit(root, files, *options, **when):
    write(root, files)
    git(root, "init", "-q", "-b", "main")
    git(root, "add", "-A")
    git(root, "commit", "-qm", "Change", "--allow-empty", *options, **when)
    return git(root, "rev-parse", "HEAD")
