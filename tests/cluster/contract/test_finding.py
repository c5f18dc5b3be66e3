from tests.core.test_finding import *  # noqa: F403
