from tests.core.test_streaming import *  # noqa: F403
