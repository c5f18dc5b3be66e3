from tests.core.test_freshness import *  # noqa: F403
