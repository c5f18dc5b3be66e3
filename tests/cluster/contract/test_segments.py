from tests.core.test_segments import *  # noqa: F403
