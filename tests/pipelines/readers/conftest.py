import pytest

from freshline_pipelines.parsers import Parser


@pytest.fixture(scope="session")
def parse():
    parser = Parser()
    yield parser.parse
    parser.close()


@pytest.fixture
def text(parse):
    return lambda payload, name: parse(payload.encode() if isinstance(payload, str) else payload, name).text
