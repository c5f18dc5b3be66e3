from tests.core.test_storage import *  # noqa: F403
