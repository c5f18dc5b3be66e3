from tests.core.test_scans import *  # noqa: F403
