from tests.core.test_editions import *  # noqa: F403
