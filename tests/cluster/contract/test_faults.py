from tests.core.test_faults import *  # noqa: F403
