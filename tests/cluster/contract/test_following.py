from tests.core.test_following import *  # noqa: F403
