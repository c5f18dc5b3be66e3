from tests.core.test_verify import *  # noqa: F403
