"""Looking at what is on disk."""


def contents_of(folder):
    """But for SQLite's index of its log, which every reader writes."""
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and not path.name.endswith("-shm")}


def holding(folder, needle):
    return [path for path, data in contents_of(folder).items() if needle in data]
