from tests.core.test_model import *  # noqa: F403
