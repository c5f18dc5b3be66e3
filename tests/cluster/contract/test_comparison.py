from tests.core.test_comparison import *  # noqa: F403
