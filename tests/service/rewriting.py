"""Fixtures for changing the shared service's configuration, which a test module names in `pytest_plugins`."""

import pytest
import yaml


@pytest.fixture
def tenant(api):
    return api.call("GET", "/v1/tokens/self")["tenant"]


@pytest.fixture
def rewrite(service, tenant):
    """Writes the shared service's file, with more sources, of this test's tenant, and more keys."""
    original = service.config_file.read_text()

    def rewrite(sources, **keys):
        config = yaml.safe_load(original) | keys
        config["sources"] |= {name: source | {"tenant": tenant} for name, source in sources.items()}
        service.config_file.write_text(yaml.safe_dump(config))

    yield rewrite
    service.config_file.write_text(original)
    service.root.call("POST", "/v1/reload")
