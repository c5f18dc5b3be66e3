from tests.core.test_causes import *  # noqa: F403
