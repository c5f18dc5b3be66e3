from tests.core.test_outdated import *  # noqa: F403
