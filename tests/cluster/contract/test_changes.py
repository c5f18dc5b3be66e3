from tests.core.test_changes import *  # noqa: F403
