from tests.core.test_runs import *  # noqa: F403
