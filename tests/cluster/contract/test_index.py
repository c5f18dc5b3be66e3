from tests.core.test_index import *  # noqa: F403
